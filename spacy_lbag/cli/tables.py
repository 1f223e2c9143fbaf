"""Scores as tables for a terminal. Each names its protocol."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..evaluation.formatting import DASH, format_count, format_score
from ..evaluation.protocol import CONLL_2018, ENTITY_PROTOCOL, METRICS

if TYPE_CHECKING:
    from ..evaluation.analysis import Analysis
    from ..evaluation.tally import LabelScore
    from ..jobs.compare import Comparison

_KINDS = {"upos": "UPOS", "relations": "Relation, with its head", "entities": "Type"}


def format_scores(
    scores: Mapping[str, float | None],
    protocol: str | None = None,
    margins: Mapping[str, float] | None = None,
) -> str:
    spreads = {name: f" ± {margin:.1f}" for name, margin in (margins or {}).items()}
    rows = [
        f"  {METRICS.get(name, name):<10}{format_score(score):>6}{spreads.get(name, '')}"
        for name, score in scores.items()
    ]
    usual = (
        ENTITY_PROTOCOL if name.startswith(("ents", "spans")) else CONLL_2018 for name in scores
    )
    return "\n".join([*rows, *(f"({protocol or each})" for each in dict.fromkeys(usual))])


def format_labels(kind: str, scores: Mapping[str, "LabelScore"], protocol: str) -> str:
    rows = [
        [label, *map(format_score, score[:3]), *map(format_count, score[3:])]
        for label, score in scores.items()
    ]
    return _table([[_KINDS[kind], "Precision", "Recall", "F1", "Gold", "System"], *rows], protocol)


def format_comparison(comparison: "Comparison") -> str:
    from ..evaluation.significance import LEVEL, METHOD

    tables = []
    for metric, estimates in comparison.estimates.items():
        rows = [["System", "Seeds", METRICS[metric], "Deviation", "95% interval"]]
        rows += [
            [name, str(len(own.scores)), *map(format_score, own[1:3]), _span(own.interval, ".2f")]
            for name, own in estimates.items()
        ]
        gaps = [["Contrast", "Gain", "95% interval", "p", "Holm's p", "Verdict"]]
        for own in comparison.contrasts[metric]:
            is_found = own.p_holm is not None and own.p_holm < LEVEL
            is_clear = is_found and own.interval and own.interval[0] * own.interval[1] > 0
            gaps.append(
                [
                    f"{own.system} against {own.baseline}",
                    format_score(own.gain, "+.2f"),
                    _span(own.interval, "+.2f"),
                    *(format_score(p, ".4f") for p in (own.p, own.p_holm)),
                    ("better" if (own.gain or 0) > 0 else "worse") if is_clear else "unclear",
                ]
            )
        tables += [_table(rows, comparison.protocol), _table(gaps, METHOD)]
    return "\n\n".join(tables)


def format_analysis(analysis: "Analysis") -> str:
    from ..evaluation.analysis import MOST_CLASSES

    rows = [["", *analysis.seeds]]
    for metric in "upos", "uas", "las":
        scores = (format_score(own[metric]) for own in analysis.scores.values())
        rows.append([METRICS[metric], *scores])
    rows.append(["Relations with their heads, F1"])
    for label, scores_of in list(analysis.relations.items())[: 2 * MOST_CLASSES]:
        rows.append([f"  {label}", *(format_score(own.f1) for own in scores_of.values())])
    for breakdown, shares, _ in analysis.sections.values():
        counts = breakdown.counts_errors
        rows.append([f"{breakdown.title}, {'number' if counts else '% right'}"])
        for label, own in list(shares.items())[:MOST_CLASSES]:
            cells = (
                format_count(share.size) if counts else format_score(share.percent)
                for share in own.values()
            )
            rows.append([f"  {label}", *cells])
    rows.append(["Calibration error"])
    for kind, systems in analysis.calibration.items():
        rows.append([f"  {kind}", *(format_score(own.error) for own in systems.values())])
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
