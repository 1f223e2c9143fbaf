"""Results as people read them in a terminal."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..evaluation.protocol import (
    CONLL_2018,
    DASH,
    ENTITY_PROTOCOL,
    METRICS,
    format_count,
    format_score,
)
from .process import STARTED, is_rank_zero

if TYPE_CHECKING:
    from ..evaluation.analysis import Analysis
    from ..evaluation.protocol import LabelScore
    from ..jobs.check import FileReport
    from ..jobs.compare import Comparison
    from ..jobs.train.stages import TrainingResult
    from ..training.checkpoints import Position

_KINDS = {"upos": "UPOS", "relations": "Relation, with its head", "entities": "Type"}
_SENTENCES_FOR_A_FAIR_SCORE = 100


def format_duration(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def format_stage(name: str, position: "Position") -> str:
    return (
        f"{name.capitalize():<14}{format_duration(position.seconds):>6}  {position.steps:>7,} steps"
        f"  {position.words:>12,} words  loss {position.loss:.3f}"
    )


def format_figures(figures: Mapping[str, float]) -> str:
    """Return a line for each figure on held-out text."""
    names = {name: name.replace("held_out_", "").replace("_", " ") for name in figures}
    return "".join(f"  Held-out {names[name]:<20}{value:7.3f}\n" for name, value in figures.items())


def format_file(report: "FileReport") -> str:
    """Describe a file's sound sentences, if it has any."""
    if (profile := report.profile) is None:
        return ""
    lines = [str(profile)]
    for other, shared in report.shared.items():
        first = "" if (line := shared[0].words[0].line) is None else f", the first at line {line}"
        lines.append(f"  {len(shared):,} sentences are also in {other}{first}")
    return "\n".join([str(report.path), *lines])


def format_scores(
    scores: Mapping[str, float | None],
    protocol: str | None = None,
    margins: Mapping[str, float] | None = None,
) -> str:
    """Return a line for each score, with any margin of error, and then the scoring rules."""
    spreads = {name: f" ± {margin:.1f}" for name, margin in (margins or {}).items()}
    rows = [
        f"  {METRICS.get(name, name):<10}{format_score(score):>6}{spreads.get(name, '')}"
        for name, score in scores.items()
    ]
    usual = (
        ENTITY_PROTOCOL if name.startswith(("ents", "spans")) else CONLL_2018 for name in scores
    )
    return "\n".join([*rows, *(f"({protocol or rules})" for rules in dict.fromkeys(usual))])


def format_labels(kind: str, scores: Mapping[str, "LabelScore"], protocol: str) -> str:
    rows = [
        [label, *map(format_score, score[:3]), *map(format_count, score[3:])]
        for label, score in scores.items()
    ]
    return _table([[_KINDS[kind], "Precision", "Recall", "F1", "Gold", "System"], *rows], protocol)


def format_comparison(comparison: "Comparison") -> str:
    """Return two tables for each metric: the systems' scores, and the differences between them."""
    from ..evaluation.significance import LEVEL, METHOD

    tables = []
    for metric, estimates in comparison.estimates.items():
        rows = [["System", "Seeds", METRICS[metric], "Deviation", "95% interval"]]
        rows += [
            [
                name,
                str(len(estimate.scores)),
                *map(format_score, estimate[1:3]),
                _span(estimate.interval, ".2f"),
            ]
            for name, estimate in estimates.items()
        ]
        gaps = [["Contrast", "Gain", "95% interval", "p", "Holm's p", "Verdict"]]
        for contrast in comparison.contrasts[metric]:
            is_found = contrast.p_holm is not None and contrast.p_holm < LEVEL
            is_clear = (
                is_found and contrast.interval and contrast.interval[0] * contrast.interval[1] > 0
            )
            gaps.append(
                [
                    f"{contrast.system} against {contrast.baseline}",
                    format_score(contrast.gain, "+.2f"),
                    _span(contrast.interval, "+.2f"),
                    *(format_score(p, ".4f") for p in (contrast.p, contrast.p_holm)),
                    ("better" if (contrast.gain or 0) > 0 else "worse") if is_clear else "unclear",
                ]
            )
        tables += [_table(rows, comparison.protocol), _table(gaps, METHOD)]
    return "\n\n".join(tables)


def format_analysis(analysis: "Analysis") -> str:
    """Return an analysis as one table, with a column for each system."""
    from ..evaluation.analysis import MOST_CLASSES

    rows = [["", *analysis.seeds]]
    for metric in "upos", "uas", "las":
        scores = (format_score(by_metric[metric]) for by_metric in analysis.scores.values())
        rows.append([METRICS[metric], *scores])
    rows.append(["Relations with their heads, F1"])
    for label, scores_of in list(analysis.relations.items())[: 2 * MOST_CLASSES]:
        rows.append([f"  {label}", *(format_score(score.f1) for score in scores_of.values())])
    for breakdown, shares, _ in analysis.sections.values():
        counts = breakdown.counts_errors
        rows.append([f"{breakdown.title}, {'number' if counts else '% right'}"])
        for label, by_system in list(shares.items())[:MOST_CLASSES]:
            cells = (
                format_count(share.size) if counts else format_score(share.percent)
                for share in by_system.values()
            )
            rows.append([f"  {label}", *cells])
    rows.append(["Calibration error"])
    for kind, systems in analysis.calibration.items():
        rows.append([f"  {kind}", *(format_score(result.error) for result in systems.values())])
    return _table(rows, analysis.protocol)


def _span(interval: tuple[float, float] | None, style: str) -> str:
    return " to ".join(format(end, style) for end in interval) if interval else DASH


def _table(rows: Sequence[Sequence[str]], note: str) -> str:
    widths = [
        max(len(row[column]) for row in rows if column < len(row)) for column in range(len(rows[0]))
    ]
    lines = (
        "  " + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )
    return "\n".join([*lines, f"({note})"])


def print_summary(result: "TrainingResult", output: Path) -> None:
    """Print a training run's stages and dev scores, and how to load its pipeline."""
    if not is_rank_zero():
        return
    if result.taught_words:
        print(f"The teacher annotated {result.taught_words:,} words.")
    for name, position in result.stages.items():
        print(format_stage(name, position))
    if result.margins:
        _print_scores(result)
    elif result.scores:
        print(f"The {result.dev_sentences} dev sentences are too few for a score; give --dev.")
    print(f"Finished in {format_duration(time.monotonic() - STARTED)}.")
    print(f"Load the pipeline with spacy.load({str(output)!r})")


def _print_scores(result: "TrainingResult") -> None:
    """Print the dev scores that have an interval."""
    from ..jobs.train.dev_scores import SENTENCES_FOR_ACCURACY

    margins, count = result.margins, result.dev_sentences
    if segmentation := [
        f"{name} {score:.2f} ± {margins[name]:.1f}"
        for name, score in result.segmentation.items()
        if name in margins
    ]:
        print(f"Dev F1 on running text: {', '.join(segmentation)}")
    scores = {name: score for name, score in result.scores.items() if name in margins}
    if scores:
        tags = f" with {result.tag_input} POS as input" if result.tag_input else ""
        print(f"Dev scores after {result.kept_stage}, on gold words{tags}:")
        print(format_scores(scores, margins=margins))
    caution = "So few give only a rough idea. " if count < _SENTENCES_FOR_A_FAIR_SCORE else ""
    if count < SENTENCES_FOR_ACCURACY:
        caution += "They do not measure the pipeline's accuracy, and are not saved with it. "
    interval = f"± is a 95% interval over the {count:,} dev sentences."
    print(f"{interval} {caution}Text unlike them will score lower.")
