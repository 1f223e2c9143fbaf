"""Figures as every table writes them. One that is undefined is a dash."""

DASH = "–"


def format_score(score: float | None, style: str = ".2f") -> str:
    return DASH if score is None else format(score, style)


def format_count(count: float) -> str:
    """A mean over seeds need not be whole."""
    return f"{count:,.1f}".removesuffix(".0") if count else DASH
