"""Annotated sentences that take from a teacher the layers that they lack."""

from ..runtime.structures import UNKNOWN
from .fine_tuning import Gold


def complete(gold: Gold, annotated: int) -> None:
    """Join each of the first ``annotated`` sentences with any twin among the teacher's.

    The twin is then left out, so that one pass over those words teaches every head.
    """
    text = gold.words.text
    assert gold.weights is not None
    rows = [*map(slice, text.starts.tolist(), (text.starts + text.lengths).tolist())]
    twins = {text.tokens[rows[at]].tobytes(): at for at in range(annotated, len(text))}
    for number, own in enumerate(rows[:annotated]):
        twin = twins.get(text.tokens[own].tobytes())
        if twin is not None and not (len(gold.conventions) and gold.conventions[number]):
            gold.weights[twin] = 0
            for answers in gold.answers:
                if (answers[own] == UNKNOWN).all():
                    answers[own] = answers[rows[twin]]
