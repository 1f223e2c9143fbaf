"""Results as people read them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..training.checkpoints import Position
    from ..workflows.file_reports import FileReport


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
