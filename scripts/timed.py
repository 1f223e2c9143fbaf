"""Running a spacy-lbag command under a project's budget."""

from spacy_lbag.cli import app


def run_timed(minutes: str, arguments: list[str], steps: int | None = None) -> None:
    """With ``minutes`` of 0, ``steps`` are the budget, or else the size of the data is."""
    budget = ["--steps", str(steps)] if steps else []
    app([*arguments, *(budget if float(minutes) == 0 else ["--minutes", minutes])])
