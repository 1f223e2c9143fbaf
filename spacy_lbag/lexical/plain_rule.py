"""The rule that the sentence splitter learns to correct: a sentence ends at a full stop."""

import numpy as np

from .characters import CLOSER, LOWER, PAUSE, STOP

_OTHER, _STOP, _CLOSER, _PAUSE, _LOWER, _ITEM, _INITIAL = range(7)
ENDING_ROLES = _STOP, _CLOSER


def role_of(form: str, kinds: str) -> int:
    if not kinds.strip(STOP):
        return _PAUSE if form == "..." else _STOP
    if not kinds.strip(CLOSER + '"'):
        return _CLOSER
    if form.isdigit() and len(form) <= 2:
        return _ITEM
    if form.isupper() and len(form) == 1:
        return _INITIAL
    return _PAUSE if not kinds.strip(PAUSE) else _LOWER if kinds[0] == LOWER else _OTHER


def verdicts_of(roles: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Return ``(tokens,)``: 2 where a sentence starts, 1 after a comma or an initial, else 0."""
    verdicts = np.zeros(len(roles), np.uint32)
    verdicts[1:] = roles[:-1] == _PAUSE
    for stop in (roles[:-1] == _STOP).nonzero()[0].tolist():
        if stop and roles[stop - 1] == _ITEM and (stop == 1 or verdicts[stop - 1] == 2):
            continue  # `2.` numbers the sentence that it opens.
        if stop and roles[stop - 1] == _INITIAL and not gaps[stop]:
            verdicts[stop + 1] = 1  # `C. Marius` is likelier than `plan B. Then`.
            continue
        place = stop + 1
        while place < len(roles) - 1 and roles[place] == _CLOSER and not gaps[place]:
            place += 1
        if roles[place] == _LOWER:
            # `"Why?" she asked` goes on, and so does `3.a` or a web address cut at its dots.
            verdicts[place] = 2 * (gaps[place] and place == stop + 1)
        elif roles[place] in (_OTHER, _ITEM, _INITIAL) or (roles[place] == _CLOSER and gaps[place]):
            verdicts[place] = 2
    return verdicts
