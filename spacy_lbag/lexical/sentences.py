"""Cutting a run of tokens into sentences."""

import struct
import warnings
from collections.abc import Sequence

import numpy as np

from ..corpus.sentence import Sentence
from ..corpus.spelling import composed
from .caching import Caching
from .characters import CLOSER, LOWER, PAUSE, STOP, folded, kinds_of, shape_of
from .linear import Features, LinearModel, code
from .treebank import commonest_tags, running_text, shows_spacing

LONGEST_GUESSED_SENTENCE = 1000
"""In tokens. Time and memory grow with the square of a sentence's length."""

# A row is a token. `gap` is whether a space comes before it, `tag` its commonest tag in the
# treebank, and `rule` what the rule says about a sentence starting at it.
_FEATURES = Features(
    "word shape first last ending tag role gap rule",
    """
    rule, rule gap, word-1, word, word-2 word-1, word-1 word, word word+1, word-1 gap first,
    word-1 shape, shape-1 word, word first, word first last-1, word-1 first first+1,
    word-2 word-1 first, word-3 word-2 word-1, shape-2 word-1 first, shape-2 gap-1 word-1 gap shape,
    shape-1 shape, shape-2 shape-1 shape, shape-1 shape shape+1, last-1 gap first gap+1,
    shape-3 shape-2 shape-1 first, last-1 first shape+1 shape+2, ending-1 first, last-1 ending,
    tag-1 tag first, tag-1 first-1 tag first, last-1 tag first, last-1 first tag tag+1,
    tag-2 tag-1 tag first, tag-1 word first, word-1 tag first, tag-1 tag tag+1 tag+2,
    last-1 word first tag+1, tag-2 word-1 first, first-1 first word+1, word-2 first-1 first,
    rule first tag, rule word-1 word word+1, rule role role+1 gap+1
    """,
)
_ROLE, _GAP, _RULE = (_FEATURES.columns[name] for name in ("role", "gap", "rule"))
_OTHER, _STOP, _CLOSER, _PAUSE, _LOWER, _ITEM, _INITIAL = range(7)
_PRIORS = np.array([-3, -2, 3], np.float32)  # by the rule's verdict
_FORCED = (
    f"a stretch of more than {LONGEST_GUESSED_SENTENCE:,} tokens had no sentence boundary, "
    "and was split at the likeliest places"
)


class SentenceSplitter(Caching):
    """Corrects one rule, that a sentence ends at a full stop or the like and its closing quotes.

    Until it has learned, it is that rule. Unless it ``splits``, it cuts only what is too long.
    """

    def __init__(self, splits: bool = True) -> None:
        self.splits = splits
        self.model = LinearModel(_FEATURES)
        self.tags: dict[str, str] = {}
        self.sees_spacing = True

    def starts(self, forms: Sequence[str], gaps: np.ndarray, given: np.ndarray) -> np.ndarray:
        """Return ``(tokens,)``, true where a sentence starts.

        ``gaps`` is true where whitespace comes before a token. ``given`` is 1 for a start, -1 for
        none, and 0 where that is to be decided.
        """
        table = self._table(forms, gaps)
        scores = _PRIORS[table[:, _RULE]] + self.model.scores(table, np.arange(len(table)))
        starts = np.where(given == 0, (scores > 0) & self.splits, given > 0)
        starts[:1] = True
        if len(starts) > LONGEST_GUESSED_SENTENCE:
            _cut_long_sentences(starts, np.where(given == 0, scores, -np.inf))
        return starts

    def learn(self, sentences: Sequence[Sentence]) -> None:
        self.tags = commonest_tags(sentences, lambda form: folded(composed(form)))
        self.sees_spacing = shows_spacing(sentences)
        self.forget()
        forms, spaces, starts = running_text(sentences)
        table = self._table(forms, np.roll(np.array(spaces, bool), 1))
        rows = np.arange(1, len(table))
        is_start, priors = np.isin(rows, starts), _PRIORS[table[rows, _RULE]]
        self.model.fit(table, rows, is_start, priors=priors, rate=0.1, dropout=0.4)

    def _description(self, form: str) -> bytes:
        form = composed(form)
        word, kinds = folded(form), kinds_of(form)
        texts = word, shape_of(form), kinds[:1], kinds[-1:], word[-3:], self.tags.get(word, "")
        return struct.pack("9I", *map(code, texts), _role(form, kinds), 0, 0)

    def _table(self, forms: Sequence[str], gaps: np.ndarray) -> np.ndarray:
        cells = np.frombuffer(
            bytearray().join(map(self.cached(self._description), forms)), np.uint32
        )
        table = cells.reshape(-1, len(_FEATURES.columns))
        table[:, _RULE] = _rule(table[:, _ROLE], gaps)
        table[:, _GAP] = gaps & self.sees_spacing
        return table

    def to_bytes(self) -> bytes:
        description = {"tags": self.tags, "sees_spacing": self.sees_spacing}
        return self.model.to_bytes("sentence splitter", description)

    def from_bytes(self, content: bytes) -> None:
        stored = self.model.from_bytes("sentence splitter", content)
        self.tags, self.sees_spacing = stored["tags"], stored["sees_spacing"]
        self.forget()


def _role(form: str, kinds: str) -> int:
    if not kinds.strip(STOP):
        return _PAUSE if form == "..." else _STOP
    if not kinds.strip(CLOSER + '"'):
        return _CLOSER
    if form.isdigit() and len(form) <= 2:
        return _ITEM
    if form.isupper() and len(form) == 1:
        return _INITIAL
    return _PAUSE if not kinds.strip(PAUSE) else _LOWER if kinds[0] == LOWER else _OTHER


def _rule(roles: np.ndarray, gaps: np.ndarray) -> np.ndarray:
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


def _cut_long_sentences(starts: np.ndarray, scores: np.ndarray) -> None:
    """Cut from the left. No piece is very short, and of equal places the last is taken."""
    limit = LONGEST_GUESSED_SENTENCE
    edges = np.append(np.flatnonzero(starts), len(starts))
    for index in np.flatnonzero(np.diff(edges) > limit).tolist():
        start, end = edges[index : index + 2].tolist()
        while end - start > limit:
            places = np.arange(min(start + limit, end - limit // 10), start + limit // 10, -1)
            start = int(places[scores[places].argmax()])
            if scores[start] > -np.inf:
                starts[start] = True
                warnings.warn(_FORCED, stacklevel=1)
