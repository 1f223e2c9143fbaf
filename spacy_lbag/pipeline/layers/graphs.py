"""Enhanced dependencies, from the basic tree: the ``lbag_enhancer`` component.

An enhanced arc joins two words that a short path joins in the tree. A linear model says which of
the paths that a treebank shows become arcs, and with which label. A label such as ``obl:{case}``
takes its marker from the sentence.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ...corpus.sentence import Sentence, Word, arcs_of
from ...corpus.spelling import INVISIBLE, composed
from ...doc.annotations import store_column
from ...doc.conversion import sentences_of
from ...doc.layout import WordLayout
from ...doc.packages import declare_plugin
from ...text.linear import Features, LinearModel, code
from ..base import LexicalPipe
from ..layer import Column, Layer

# A row of features proposes a `label` for the arc to a word from its target, the end of a `path`.
# `has` lists the core relations of the target, and `via_has` those of the word's basic head.
# `pronoun` is the relation of a relative pronoun below the target.
_FEATURES = Features(
    "path label language upos lemma marker side target has via via_has pronoun is_relative",
    """
    label, path label, path label language, path label upos, path label lemma, path label marker,
    path label marker language, path label side, path label target, path label has,
    path label side has, path label via, path label via_has, path label side via_has has,
    path label pronoun, path label pronoun has, path label is_relative, label is_relative upos
    """,
)
_KIND = "table of enhancements"
_LONGEST_PATH, _LEAST_USES, _MOST_WORDS = 4, 2, 120_000
_MARKER_CATEGORIES = {"Ll", "Lm", "Lo", "Mn", "Mc", "Me"}
_CORE_RELATIONS = "nsubj", "csubj", "expl", "obj", "iobj"
_MARKER_RELATIONS = "cc", "mark", "case"


def _as_marker(text: str) -> str:
    """Return a word as part of a label, or nothing if UD allows no such part.

    UD allows letters other than capitals, combining marks, and single underscores between them.
    """
    marker = composed(INVISIBLE.sub("", text)).replace("\u0130", "i").lower()
    categories = {unicodedata.category(character) for character in marker.replace("_", "")}
    return marker if categories <= _MARKER_CATEGORIES and all(marker.split("_")) else ""


class _Tree:
    """A sentence's basic tree. Words are numbered from 1, and the root is 0."""

    def __init__(self, sentence: Sentence) -> None:
        self.words, self.language = [Word(""), *sentence.words], sentence.language
        self.heads = [word.head or 0 for word in self.words]
        self.relations = [word.relation or "dep" for word in self.words]
        self.children: list[list[int]] = [[] for _ in self.words]
        for word, head in enumerate(self.heads[1:], 1):
            self.children[head].append(word)

    def paths(self, word: int, accepts: Callable[[str], bool]) -> Iterator[tuple[str, int]]:
        """Yield the accepted paths from a word, such as ``" <conj >nsubj"``, each with its end."""
        waiting = [("", word, -1)]
        for path, place, earlier in waiting:
            steps = [(f"{path} >{self.relations[child]}", child) for child in self.children[place]]
            if place:
                steps.append((f"{path} <{self.relations[place]}", self.heads[place]))
            for longer, end in steps:
                if end != earlier and accepts(longer):
                    yield longer, end
                    waiting.append((longer, end, place))

    def markers(self, word: int) -> dict[str, str]:
        """Return the text for each slot of a label. A conjunct may use the other conjuncts'."""
        found: dict[str, str] = {}
        hosts, later = [word], []
        if self.relations[word] == "conj":
            later = [sibling for sibling in self.children[self.heads[word]] if sibling > word]
            hosts += [*later, self.heads[word]]
        for host in hosts:
            for child in self.children[host][::-1]:
                relation = self.relations[child]
                if relation == "cc" or (relation in ("case", "mark") and host not in later):
                    parts = [
                        child,
                        *(at for at in self.children[child] if self.relations[at] == "fixed"),
                    ]
                    for slot, name in (relation, "form"), (f"{relation} lemma", "lemma"):
                        text = "_".join(
                            self.words[at].get(name) or self.words[at].form for at in parts
                        )
                        found.setdefault(slot, _as_marker(text))
        case = (self.words[word].features or "").partition("Case=")[2].partition("|")[0]
        return found | {"Case": case.lower() if case.isalpha() else ""}

    def cells(self, word: int, target: int) -> tuple[int, ...]:
        """Return the values of ``_FEATURES`` that follow the path and the label."""
        via = self.heads[word]
        markers = (at for at in self.children[word] if self.relations[at] in _MARKER_RELATIONS)
        pronouns = (self.relations[at] for at in self.children[target] if self._is_relative(at))
        texts = (
            self.language,
            self.words[word].upos or "",
            self._lemma(word),
            " ".join(map(self._lemma, markers)),
            f"{word < via} {word < target}",
            self.words[target].upos or "",
            self._core(target),
            self._lemma(via),
            self._core(via),
            next(pronouns, ""),
            str(self._is_relative(word)),
        )
        return tuple(map(code, texts))

    def _lemma(self, word: int) -> str:
        return (self.words[word].lemma or self.words[word].form).lower()

    def _core(self, word: int) -> str:
        relations = {self.relations[child] for child in self.children[word]}
        return " ".join(
            sorted(
                name for name in relations if name.startswith(_CORE_RELATIONS) or ":pass" in name
            )
        )

    def _is_relative(self, word: int) -> bool:
        return "PronType=Rel" in (self.words[word].features or "")


class Enhancements:
    """The model that turns basic trees into enhanced graphs.

    ``labels`` maps each path to the labels that it was seen with. A path in ``sure`` always became
    an arc with the same label, and needs no classifier.
    """

    def __init__(self) -> None:
        self.model = LinearModel(_FEATURES)
        self._set_tables({"labels": {}, "sure": []})

    def _set_tables(self, stored: dict) -> None:
        self.labels: dict[str, list[str]] = stored["labels"]
        self.sure = set(stored["sure"])
        paths = [path.split(" ") for path in self.labels]
        self._starts = {
            " ".join(steps[:size]) for steps in paths for size in range(2, len(steps) + 1)
        }

    def _choices(self, tree: _Tree) -> Iterator[tuple[int, int, str, dict[str, tuple]]]:
        """Yield a word, a target, their path, and a row for each label that their arc may have."""
        for word in range(1, len(tree.words)):
            for path, target in tree.paths(word, self._starts.__contains__):
                if path in self.sure:
                    yield word, target, path, {self.labels[path][0]: ()}
                elif path in self.labels:
                    markers, cells, rows = tree.markers(word), tree.cells(word, target), {}
                    for label in self.labels[path][::-1]:
                        rows[_filled(label, markers)] = code(path), code(label), *cells
                    yield word, target, path, rows

    def graphs(self, sentences: Sequence[Sentence]) -> Iterator[str]:
        """Yield each word's DEPS."""
        trees = [*map(_Tree, sentences)]
        choices = [[*self._choices(tree)] for tree in trees]
        rows = [row for *_, labels in chain(*choices) for row in labels.values() if row]
        table = np.array(rows, np.uint32).reshape(-1, len(_FEATURES.columns))
        scores = iter(self.model.scores(table, np.arange(len(rows))).tolist())
        for tree, tree_choices in zip(trees, choices, strict=True):
            arcs: list[dict[int, str]] = [{} for _ in tree.words]
            for word, target, _, labels in tree_choices:
                score, label = max(
                    (next(scores) if row else 1, label) for label, row in labels.items()
                )
                if score > 0 or (target == tree.heads[word] and score > -np.log(len(labels))):
                    arcs[word][target] = label
            _connect(arcs, tree)
            for heads in arcs[1:]:
                yield "|".join(f"{head}:{heads[head]}" for head in sorted(heads))

    def learn(self, sentences: Sequence[Sentence], goes_on: bool = False) -> None:
        """Learn from the sentences that have graphs. ``goes_on`` keeps what was learned before."""
        whole = [*filter(_has_its_graph, sentences)]
        trees = [*map(_Tree, whole[:: 1 + sum(map(len, whole)) // _MOST_WORDS])]
        if not trees:
            return
        known = self.labels if goes_on else {}
        uncertain = known.keys() - self.sure
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for tree in trees:
            for word in range(1, len(tree.words)):
                arcs, markers = dict(arcs_of(tree.words[word])), tree.markers(word)
                is_plain = arcs.keys() == {tree.heads[word]}
                is_short = partial(_is_within, 1 if is_plain else _LONGEST_PATH)
                for path, target in tree.paths(word, is_short):
                    if target in arcs:
                        counts[path][_emptied(arcs[target], markers)] += 1
        labels = dict(known)
        for path, label_counts in sorted(counts.items()):
            new = (label for label, count in label_counts.most_common() if count >= _LEAST_USES)
            labels[path] = [*dict.fromkeys([*known.get(path, ()), *new])]
        self._set_tables(
            {"labels": {path: seen for path, seen in labels.items() if seen}, "sure": []}
        )
        groups = []
        for tree in trees:
            for word, target, path, rows in self._choices(tree):
                right = dict(arcs_of(tree.words[word])).get(target)
                groups.append([(row, label == right) for label, row in rows.items()])
                if [*rows] != [right] or "{" in str(self.labels[path]):
                    uncertain.add(path)
        self.sure = self.labels.keys() - uncertain
        if known:
            self.model.correct_groups(groups)
        else:
            self.model.fit_groups(groups, rate=0.05, dropout=0.2)

    def to_bytes(self) -> bytes:
        return self.model.to_bytes(_KIND, {"labels": self.labels, "sure": sorted(self.sure)})

    def from_bytes(self, content: bytes) -> None:
        self._set_tables(self.model.from_bytes(_KIND, content))


def _has_its_graph(sentence: Sentence) -> bool:
    """Say whether DEPS holds the basic arcs, which it does not if only heads were corrected."""
    graphs = (dict(arcs_of(word)) for word in sentence.words)
    pairs = zip(sentence.words, graphs, strict=True)
    return all(word.head in arcs or "ref" in arcs.values() for word, arcs in pairs)


def _is_within(steps: int, path: str) -> bool:
    return path.count(" ") <= steps


def _emptied(label: str, markers: dict[str, str]) -> str:
    """Replace a label's markers by their slots: ``obl:in`` becomes ``obl:{case}``."""
    relation, *parts = label.split(":")
    slots = {marker: f"{{{slot}}}" for slot, marker in reversed(markers.items())}
    return ":".join([relation, *(slots.get(part, part) for part in parts)])


def _filled(label: str, markers: dict[str, str]) -> str:
    """Fill a label's slots with the word's markers, and drop those that have none."""
    parts = (markers.get(part[1:-1]) if part[:1] == "{" else part for part in label.split(":"))
    return ":".join(filter(None, parts))


def _connect(arcs: list[dict[int, str]], tree: _Tree) -> None:
    """From the top down, give its basic arc back to each word that the root does not reach."""
    below, reached, order = defaultdict(list), {0}, [0]
    for word, heads in enumerate(arcs):
        for head in heads:
            below[head].append(word)
    for word in order:
        order += tree.children[word]
        if word not in reached:
            arcs[word].setdefault(tree.heads[word], tree.relations[word])
        waiting = [word] if word == 0 or word not in reached else []
        for descendant in waiting:
            reached.add(descendant)
            waiting += {*below.pop(descendant, ())} - reached


class Enhancer(LexicalPipe):
    """A component that sets ``token._.enhanced`` to a word's heads, each with its label.

    The head of the root is the token itself.
    """

    def __call__(self, doc: Doc) -> Doc:
        if len(layout := WordLayout.of(doc)):
            if not doc.has_annotation("DEP"):
                raise ValueError(f"{self.name} needs the trees of a parser before it")
            store_column(layout, "graph", [*self.classifier.graphs(sentences_of(layout))])
        return doc

    def learn(self, sentences: Sequence[Sentence], nlp: Language | None) -> None:
        self.classifier.learn(sentences)

    def correct(self, sentences: Sequence[Sentence], language: str, nlp: Language) -> None:
        self.classifier.learn(sentences, goes_on=True)


@Language.factory("lbag_enhancer", assigns=["token._.enhanced"], default_config={"scorer": None})
def make_enhancer(nlp: Language, name: str, scorer: Callable | None) -> Enhancer:
    declare_plugin(nlp)
    return Enhancer(name, Enhancements(), scorer)


LAYER = Layer(
    component="enhancer",
    factories=("lbag_enhancer",),
    rank=55,
    columns=(Column("deps", "graph", "token._.enhanced", {"elas": "dep_elas"}),),
)
