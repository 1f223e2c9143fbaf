"""Ways of dividing a parser's successes and errors into classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..corpus.profile import has_crossing_arc
from .alignment import ROOT, Annotation
from .classes import Breakdown, Cases, Classes, Output, cases_of, errors_of
from .patterns import FRAMES, back_edges, frames, head_related_errors
from .protocol import universal
from .trees import TreeVerdicts
from .word_breakdowns import WORD_BREAKDOWNS

_FREQUENCIES = ("high", "middle", "low", "unseen")
_ARC_LENGTHS = (1, 2, 3, 4, 7, 11)
_SENTENCE_LENGTHS = (1, 11, 21, 31, 41)
_BACK_EDGE_STEPS = (1, 2, 3, 4)
_GOLD_CROSSING = ("gold, not crossing", "gold, crossing")


def _by_frequency(output: Output) -> Classes:
    verdicts, counts = output.verdicts, output.training_counts
    forms = [word.form for word in verdicts.gold.words]
    bins = frequency_bins(forms, counts) if counts else np.full(len(forms), -1)
    return _labelled_in(verdicts, _FREQUENCIES, bins)


def frequency_bins(forms: Sequence[str], counts: Mapping[str, int]) -> np.ndarray:
    """Return 3 for an unseen form, and else the third of the running words that it starts in."""
    seen = Counter(form for form in forms if form in counts)
    bins, passed, total = {}, 0, seen.total()
    for form in sorted(seen, key=lambda form: (-counts[form], form)):
        bins[form] = 3 * passed // total
        passed += seen[form]
    return np.array([bins.get(form, 3) for form in forms])


def _by_frame(output: Output) -> Classes:
    verdicts = output.verdicts
    gold, counts = verdicts.gold, Counter[str]()
    failures: dict[str, list[list[int]]] = {name: [] for name in FRAMES}
    for name, words in frames(gold.heads, [universal(word.relation) for word in gold.words]):
        counts[name] += 1
        if wrong := [each for each in words if verdicts.has_arc[each] > verdicts.is_labelled[each]]:
            failures[name].append(wrong)
    return {name: Cases(counts[name], failures[name]) for name in FRAMES}


def _by_back_edge(output: Output) -> Classes:
    verdicts = output.verdicts
    names = _range_names(_BACK_EDGE_STEPS)
    paths = back_edges(verdicts.gold.heads, verdicts.heads)
    return errors_of(
        names,
        (
            (names[min(len(path) - 1, len(names)) - 1], path[0])
            for path in paths
            if verdicts.has_head[path[0]]
        ),
    )


def _by_relatedness(output: Output) -> Classes:
    verdicts = output.verdicts
    names, related = ("related", "other"), head_related_errors(verdicts.gold.heads, verdicts.heads)
    wrong = np.flatnonzero(verdicts.has_head & ~verdicts.is_attached).tolist()
    return errors_of(names, ((names[word not in related], word) for word in wrong))


def _by_arc_length(output: Output) -> Classes:
    verdicts = output.verdicts
    heads = enumerate(verdicts.gold.heads)
    lengths = [0 if head is None or head == ROOT else abs(head - word) for word, head in heads]
    names = ["root", *_range_names(_ARC_LENGTHS)]
    return _labelled_in(verdicts, names, np.digitize(lengths, _ARC_LENGTHS))


def _by_sentence_length(output: Output) -> Classes:
    verdicts = output.verdicts
    bins = np.digitize([len(each) for each in verdicts.gold.sentences], _SENTENCE_LENGTHS) - 1
    return _labelled_in(verdicts, _range_names(_SENTENCE_LENGTHS), bins[verdicts.gold.sentence_of])


def _by_crossing(output: Output) -> Classes:
    verdicts = output.verdicts
    crosses, found = _crossing(verdicts.gold), _crossing(verdicts.system)
    predicted = np.zeros_like(crosses)
    predicted[list(verdicts.pairs)] = found[list(verdicts.pairs.values())]
    masks = zip(
        (*_GOLD_CROSSING, "predicted, crossing"), (~crosses, crosses, predicted), strict=True
    )
    return {name: cases_of(mask & verdicts.has_head, verdicts.is_attached) for name, mask in masks}


def _by_confusion(output: Output) -> Classes:
    verdicts = output.verdicts
    words = np.flatnonzero(verdicts.has_arc & verdicts.is_attached & ~verdicts.is_labelled).tolist()
    expected, found = verdicts.gold_relations, verdicts.relations
    return errors_of((), ((f"{expected[word]} → {found[word] or '_'}", word) for word in words))


def _crossing(annotation: Annotation) -> np.ndarray:
    return np.concatenate([has_crossing_arc(each) for each in annotation.sentences])


def _labelled_in(verdicts: TreeVerdicts, names: Sequence[str], bins: np.ndarray) -> Classes:
    return {
        name: cases_of((bins == index) & verdicts.has_arc, verdicts.is_labelled)
        for index, name in enumerate(names)
    }


def _range_names(starts: Sequence[int]) -> list[str]:
    closed = (
        str(low) if high == low + 1 else f"{low}–{high - 1}" for low, high in pairwise(starts)
    )
    return [*closed, f"{starts[-1]}+"]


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
    **WORD_BREAKDOWNS,
}
