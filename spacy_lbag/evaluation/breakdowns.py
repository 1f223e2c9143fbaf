"""Dividing a system's successes and errors into classes, such as by length or by label.

``BREAKDOWNS``, at the end, lists them all. Each has a ``_by_*`` function that sorts an
:class:`Output` into named classes. The first four follow the analysis of Zhang et al. (2020,
section 3.4).
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..corpus.profile import has_crossing_arc
from ..corpus.sentence import Word
from .alignment import ROOT, Annotation
from .calibration import Claims
from .examples import FRAMES, back_edges, frames, head_related_errors
from .trees import TreeMatches

_FREQUENCIES = ("high", "middle", "low", "unseen")
_ARC_LENGTHS = (1, 2, 3, 4, 7, 11)
_SENTENCE_LENGTHS = (1, 11, 21, 31, 41)
_BACK_EDGE_STEPS = (1, 2, 3, 4)


class Output(NamedTuple):
    """What one seed of a system gave."""

    matches: TreeMatches
    claims: dict[str, Claims]
    training_counts: Mapping[str, int]  # by form


class Cases(NamedTuple):
    """One class: how many cases it has, and the gold words at fault in each failed one."""

    size: int
    failures: list[list[int]]


Classes = dict[str, Cases]


class Breakdown(NamedTuple):
    """One way to divide the cases into classes, with the text that the report shows for it."""

    title: str
    explanation: str
    classify: Callable[[Output], Classes]
    counts_errors: bool = False
    """Whether every case is an error, so that a class is told by its share of them all."""
    values: Callable[[TreeMatches, int], tuple[str, str]] | None = None
    """A gold word's annotation and the system's, for an example that needs no trees."""
    is_ranked: bool = False
    """Whether the classes with the most errors come first, and not in an order of their own."""


def _by_frequency(output: Output) -> Classes:
    matches, counts = output.matches, output.training_counts
    forms = [word.form for word in matches.gold.words]
    bins = frequency_bins(forms, counts) if counts else np.full(len(forms), -1)
    return _labelled_in(matches, _FREQUENCIES, bins)


def frequency_bins(forms: Sequence[str], counts: Mapping[str, int]) -> np.ndarray:
    """Return each form's bin: 0 to 2 from frequent to rare in training, or 3 if unseen.

    The first three bins each have about a third of the running words that were seen.
    """
    seen = Counter(form for form in forms if form in counts)
    bins, passed, total = {}, 0, seen.total()
    for form in sorted(seen, key=lambda form: (-counts[form], form)):
        bins[form] = 3 * passed // total
        passed += seen[form]
    return np.array([bins.get(form, 3) for form in forms])


def _by_frame(output: Output) -> Classes:
    matches = output.matches
    gold, counts = matches.gold, Counter[str]()
    failures: dict[str, list[list[int]]] = {name: [] for name in FRAMES}
    for name, words in frames(gold.heads, [word.universal_relation for word in gold.words]):
        counts[name] += 1
        wrong = [word for word in words if matches.has_arc[word] and not matches.is_labelled[word]]
        if wrong:
            failures[name].append(wrong)
    return {name: Cases(counts[name], failures[name]) for name in FRAMES}


def _by_back_edge(output: Output) -> Classes:
    matches = output.matches
    names = _range_names(_BACK_EDGE_STEPS)
    paths = back_edges(matches.gold.heads, matches.heads)
    return _errors_of(
        names,
        (
            (names[min(len(path) - 1, len(names)) - 1], path[0])
            for path in paths
            if matches.has_head[path[0]]
        ),
    )


def _by_relatedness(output: Output) -> Classes:
    matches = output.matches
    names, related = ("related", "other"), head_related_errors(matches.gold.heads, matches.heads)
    wrong = np.flatnonzero(matches.has_head & ~matches.is_attached).tolist()
    return _errors_of(names, ((names[word not in related], word) for word in wrong))


def _by_arc_length(output: Output) -> Classes:
    matches = output.matches
    heads = enumerate(matches.gold.heads)
    lengths = [0 if head is None or head == ROOT else abs(head - word) for word, head in heads]
    names = ["root", *_range_names(_ARC_LENGTHS)]
    return _labelled_in(matches, names, np.digitize(lengths, _ARC_LENGTHS))


def _by_sentence_length(output: Output) -> Classes:
    matches = output.matches
    bins = (
        np.digitize([len(sentence) for sentence in matches.gold.sentences], _SENTENCE_LENGTHS) - 1
    )
    return _labelled_in(matches, _range_names(_SENTENCE_LENGTHS), bins[matches.gold.sentence_of])


def _by_crossing(output: Output) -> Classes:
    matches = output.matches
    crosses, found = _crossing(matches.gold), _crossing(matches.system)
    predicted = np.zeros_like(crosses)
    predicted[list(matches.pairs)] = found[list(matches.pairs.values())]
    masks = {
        "gold, not crossing": ~crosses,
        "gold, crossing": crosses,
        "predicted, crossing": predicted,
    }
    return {
        name: _cases_of(mask & matches.has_head, matches.is_attached)
        for name, mask in masks.items()
    }


def _by_confusion(output: Output) -> Classes:
    matches = output.matches
    words = np.flatnonzero(matches.has_arc & matches.is_attached & ~matches.is_labelled).tolist()
    expected, found = matches.gold_relations, matches.relations
    return _errors_of((), ((f"{expected[word]} → {found[word] or '_'}", word) for word in words))


def _by_segmentation(output: Output) -> Classes:
    matches = output.matches
    gold, system = matches.gold, matches.system
    tokens, starts = set(system.token_spans), {start for start, _ in system.token_spans}
    firsts = {start for start, _ in system.sentence_spans}
    wanted = {start for start, _ in gold.sentence_spans}

    def errors() -> Iterator[tuple[str, int]]:
        for word, (start, end) in enumerate(gold.word_spans):
            if word and gold.word_spans[word - 1] == (start, end):
                continue
            if (start, end) not in tokens:
                is_split = not starts.isdisjoint(range(start + 1, end))
                yield "token split" if is_split else "tokens joined", word
            elif word not in matches.pairs:
                yield "multiword token", word
            if (start in firsts) != (start in wanted):
                yield "sentence split" if start in firsts else "sentences joined", word

    names = "token split", "tokens joined", "multiword token", "sentence split", "sentences joined"
    return _errors_of(names, errors())


def _by_tag(output: Output) -> Classes:
    wrong = (
        (f"{gold.upos} → {found.upos or '_'}", word)
        for word, gold, found in _matched(output.matches, "upos")
        if gold.upos not in (None, found.upos)
    )
    return _errors_of((), wrong)


def _by_feature(output: Output) -> Classes:
    def cases() -> Iterator[tuple[str, int, bool]]:
        for word, *sides in _matched(output.matches, "features"):
            gold, found = (side.feature_values for side in sides)
            yield from ((name, word, gold.get(name) == found.get(name)) for name in gold | found)

    return _classes_of(cases())


def _by_lemma(output: Output) -> Classes:
    return _classes_of(
        (gold.upos or "_", word, gold.lemma == found.lemma)
        for word, gold, found in _matched(output.matches, "lemma")
        if gold.lemma
    )


def _cases_of(is_member: np.ndarray, is_right: np.ndarray) -> Cases:
    return Cases(int(is_member.sum()), np.argwhere(is_member & ~is_right).tolist())


def _errors_of(names: Sequence[str], words: Iterable[tuple[str, int]]) -> Classes:
    """Group ``(class, word)`` errors. The classes in ``names`` come first, even if empty."""
    failures: dict[str, list[list[int]]] = defaultdict(list, {name: [] for name in names})
    for name, word in words:
        failures[name].append([word])
    return {name: Cases(len(failed), failed) for name, failed in failures.items()}


def _classes_of(cases: Iterable[tuple[str, int, bool]]) -> Classes:
    """Group ``(class, word, is right)`` cases."""
    sizes, failures = Counter[str](), defaultdict[str, list](list)
    for name, word, is_right in cases:
        sizes[name] += 1
        if not is_right:
            failures[name].append([word])
    return {name: Cases(size, failures[name]) for name, size in sizes.items()}


def _crossing(annotation: Annotation) -> np.ndarray:
    return np.concatenate([has_crossing_arc(sentence) for sentence in annotation.sentences])


def _labelled_in(matches: TreeMatches, names: Sequence[str], bins: np.ndarray) -> Classes:
    """Return a class for each name, of the words whose entry in ``bins`` is its index."""
    return {
        name: _cases_of((bins == index) & matches.has_arc, matches.is_labelled)
        for index, name in enumerate(names)
    }


def _range_names(starts: Sequence[int]) -> list[str]:
    """Name the ranges with these starts: ``(1, 2, 5)`` gives 1, 2–4 and 5+."""
    closed = (
        str(low) if high == low + 1 else f"{low}–{high - 1}" for low, high in pairwise(starts)
    )
    return [*closed, f"{starts[-1]}+"]


def _matched(matches: TreeMatches, name: str) -> Iterator[tuple[int, Word, Word]]:
    """Yield the words that both sides have, if the system gives this annotation at all."""
    if all(any(word.get(name) for word in side.words) for side in (matches.gold, matches.system)):
        for left, right in matches.pairs.items():
            yield left, matches.gold.words[left], matches.system.words[right]


def _values(name: str, matches: TreeMatches, word: int) -> tuple[str, str]:
    """Return a word's gold and predicted value of one attribute."""
    gold, found = matches.gold.words[word], matches.system.words[matches.pairs[word]]
    return gold.get(name) or "_", found.get(name) or "_"


def _around(matches: TreeMatches, word: int) -> tuple[str, str]:
    """Return both sides' words near a gold one, with a bar before a sentence."""
    spans, shown = matches.gold.word_spans, []
    start, end = spans[max(0, word - 2)][0], spans[min(word + 2, len(spans) - 1)][1]
    for side in matches.gold, matches.system:
        first = bisect_left(side.word_spans, start + 1, key=lambda span: span[1])
        nearby = range(first, bisect_left(side.word_spans, end, key=lambda span: span[0]))
        forms = []
        for at in nearby:
            starts_sentence = at > 0 and side.sentence_of[at] != side.sentence_of[at - 1]
            forms.append(f"‖ {side.words[at].form}" if starts_sentence else side.words[at].form)
        shown.append(" · ".join(forms))
    return shown[0], shown[1]


BREAKDOWNS = {
    "frequency": Breakdown(
        "Word frequency",
        "Words with the right head and relation, by their form's frequency in the training "
        "data. The first three bins have about the same number of running words. They are "
        "empty without --train.",
        _by_frequency,
    ),
    "frames": Breakdown(
        "Frames",
        "Frames whose every arc is right. pred: a predicate's core arguments. mwe: the parts "
        "of a fixed, flat or compound expression. conj: conjuncts and their conjunctions. "
        "expl: an expletive and its core siblings. acl: a noun's clause and its core "
        "arguments.",
        _by_frame,
    ),
    "back_edges": Breakdown(
        "Back edges",
        "Words hung on one of their own gold descendants, by the steps down to it. One step "
        "is a reversed arc.",
        _by_back_edge,
        counts_errors=True,
    ),
    "head_errors": Breakdown(
        "Errors related to head errors",
        "Words with a wrong head. Related ones lie on a back edge's gold path, above its "
        "lowest word, or were moved from that path to the lowest word.",
        _by_relatedness,
        counts_errors=True,
    ),
    "arc_length": Breakdown(
        "Arc length",
        "Words with the right head and relation, by the distance to their gold head.",
        _by_arc_length,
    ),
    "sentence_length": Breakdown(
        "Sentence length",
        "Words with the right head and relation, by the words in their gold sentence.",
        _by_sentence_length,
    ),
    "crossing": Breakdown(
        "Crossing arcs",
        "Words with the right head, by whether their gold arc crosses another, and among "
        "those whose predicted arc does.",
        _by_crossing,
    ),
    "confusions": Breakdown(
        "Label confusions",
        "Words with the right head and a wrong relation, as gold → predicted.",
        _by_confusion,
        counts_errors=True,
        is_ranked=True,
    ),
    "segmentation": Breakdown(
        "Segmentation",
        "Gold tokens that the system split, joined to a neighbour or gave other words, and the "
        "sentence starts that it added or missed. In an example ‖ marks a sentence's start.",
        _by_segmentation,
        counts_errors=True,
        values=_around,
    ),
    "tags": Breakdown(
        "Tag confusions",
        "Words with a wrong UPOS, as gold → predicted.",
        _by_tag,
        counts_errors=True,
        values=partial(_values, "upos"),
        is_ranked=True,
    ),
    "features": Breakdown(
        "Features",
        "Words with the right value of a feature, among those that have it on either side.",
        _by_feature,
        values=partial(_values, "features"),
        is_ranked=True,
    ),
    "lemmas": Breakdown(
        "Lemmas",
        "Words with the right lemma, by gold UPOS.",
        _by_lemma,
        values=partial(_values, "lemma"),
        is_ranked=True,
    ),
}
"""Every breakdown, by its key in the JSON, in the order of the report."""
