"""Ways of dividing the errors in words, sentences, tags, features and lemmas."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ..corpus.sentence import Word
from .classes import Breakdown, Cases, Classes, Output, errors_of
from .trees import TreeVerdicts


def _by_segmentation(output: Output) -> Classes:
    verdicts = output.verdicts
    gold, system = verdicts.gold, verdicts.system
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
            elif word not in verdicts.pairs:
                yield "multiword token", word
            if (start in firsts) != (start in wanted):
                yield "sentence split" if start in firsts else "sentences joined", word

    names = "token split", "tokens joined", "multiword token", "sentence split", "sentences joined"
    return errors_of(names, errors())


def _around(verdicts: TreeVerdicts, word: int) -> tuple[str, str]:
    """Return both sides' words near a gold one, with a bar before a sentence."""
    spans, shown = verdicts.gold.word_spans, []
    start, end = spans[max(0, word - 2)][0], spans[min(word + 2, len(spans) - 1)][1]
    for side in verdicts.gold, verdicts.system:
        first = bisect_left(side.word_spans, start + 1, key=lambda span: span[1])
        own = range(first, bisect_left(side.word_spans, end, key=lambda span: span[0]))
        opens = [at and side.sentence_of[at] != side.sentence_of[at - 1] for at in own]
        shown.append(
            " · ".join(
                "‖ " * bool(new) + side.words[at].form for at, new in zip(own, opens, strict=True)
            )
        )
    return shown[0], shown[1]


def _matched(verdicts: TreeVerdicts, name: str) -> Iterator[tuple[int, Word, Word]]:
    """Yield the words that both sides have, if the system gives this annotation at all."""
    if all(any(word.get(name) for word in side.words) for side in (verdicts.gold, verdicts.system)):
        for left, right in verdicts.pairs.items():
            yield left, verdicts.gold.words[left], verdicts.system.words[right]


def _by_tag(output: Output) -> Classes:
    wrong = (
        (f"{gold.upos} → {found.upos or '_'}", word)
        for word, gold, found in _matched(output.verdicts, "upos")
        if gold.upos not in (None, found.upos)
    )
    return errors_of((), wrong)


def _by_feature(output: Output) -> Classes:
    def verdicts() -> Iterator[tuple[str, int, bool]]:
        for word, *sides in _matched(output.verdicts, "features"):
            gold, found = (_features(each) for each in sides)
            yield from ((name, word, gold.get(name) == found.get(name)) for name in gold | found)

    return _judged(verdicts())


def _features(word: Word) -> dict[str, str]:
    return dict(each.partition("=")[::2] for each in (word.features or "").split("|") if each)


def _by_lemma(output: Output) -> Classes:
    return _judged(
        (gold.upos or "_", word, gold.lemma == found.lemma)
        for word, gold, found in _matched(output.verdicts, "lemma")
        if gold.lemma
    )


def _judged(cases: Iterable[tuple[str, int, bool]]) -> Classes:
    sizes, failures = Counter[str](), defaultdict[str, list](list)
    for name, word, is_right in cases:
        sizes[name] += 1
        failures[name] += [] if is_right else [[word]]
    return {name: Cases(size, failures[name]) for name, size in sizes.items()}


def _values(name: str, verdicts: TreeVerdicts, word: int) -> tuple[str, str]:
    gold, found = verdicts.gold.words[word], verdicts.system.words[verdicts.pairs[word]]
    return gold.get(name) or "_", found.get(name) or "_"


def _of_words(
    title: str, text: str, classify: Callable, name: str, counts: bool = False
) -> Breakdown:
    return Breakdown(title, text, classify, counts, partial(_values, name), is_ranked=True)


WORD_BREAKDOWNS = {
    "segmentation": Breakdown(
        "Segmentation",
        "Gold tokens that the system split, joined to a neighbour or gave other words, and the "
        "sentence starts that it added or missed. In an example ‖ marks a sentence's start.",
        _by_segmentation,
        counts_errors=True,
        values=_around,
    ),
    "tags": _of_words(
        "Tag confusions", "Words with a wrong UPOS, as gold → predicted.", _by_tag, "upos", True
    ),
    "features": _of_words(
        "Features",
        "Words with the right value of a feature, among those that have it on either side.",
        _by_feature,
        "features",
    ),
    "lemmas": _of_words("Lemmas", "Words with the right lemma, by gold UPOS.", _by_lemma, "lemma"),
}
