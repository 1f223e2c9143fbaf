"""Results as people read them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..training.checkpoints import Position
    from ..workflows.check import FileReport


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
    rows = {
        "Sentences": f"{profile.sentences:,}, of which {profile.repeated_sentences:,} repeats",
        "Words": f"{profile.words:,}, with {profile.multiword_tokens:,} multiword tokens",
        "Longest sentence": f"{len(profile.longest):,} words{_at(profile.longest.words[0].line)}",
    }
    if profile.heads:
        rows["Words without a head"] = f"{profile.words - profile.heads:,}"
        rows["Crossing arcs"] = (
            f"{profile.crossing_arcs:,}, in {profile.crossing_sentences:,} sentences "
            f"({profile.crossing_sentences / profile.sentences:.1%})"
        )
    for kind, labels in profile.labels.items():
        rows[kind.capitalize()] = f"{len(labels.counts)}; {labels.missing:,} words not annotated"
        rows[f"Rare {kind}"] = ", ".join(
            f"{label} ({labels.counts[label]}×{_at(labels.first_lines[label])})"
            for label in labels.rare
        )
    lines = [f"  {name:<22}{value}" for name, value in rows.items() if value]
    for other, shared in report.shared.items():
        first = _at(shared[0].words[0].line).replace(" at", ", the first at")
        lines.append(f"  {len(shared):,} sentences are also in {other}{first}")
    return "\n".join([str(report.path), *lines])


def _at(line: int | None) -> str:
    return "" if line is None else f" at line {line}"
