"""The description of a layer of annotation, through which the jobs handle any layer alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from spacy.language import Language

from ..corpus.sentence import CONLLU_ATTRIBUTES, Word

Kind = Literal["treebank", "entities"]
"""The kind of data file that a layer learns from."""
UPOS_FACTORIES = ("lbag_tagger", "lbag_window_tagger")


@dataclass(frozen=True)
class Column:
    """One value that a layer predicts for each word, such as its head or its lemma."""

    name: str
    """The column's name in ``annotate --columns``."""
    attribute: str
    """The attribute of a :class:`Word` that holds the value, or else a key of MISC."""
    assigns: str
    """The entry of ``assigns`` in the factory of a component that predicts the column."""
    scores: Mapping[str, str]
    """The column's keys in ``evaluate --json``, each with its name in a pipeline's ``meta``."""
    probabilities: tuple[str, ...] = ()
    """The kinds of probability that describe the column, such as ``head`` and ``tree``."""

    @property
    def rank(self) -> int:
        """The column's place in a file."""
        order = [*CONLLU_ATTRIBUTES, "entity", self.attribute]
        return order.index(self.attribute)


@dataclass(frozen=True)
class Layer:
    """A kind of annotation: its component, its columns and the data that it learns from."""

    component: str
    """The component's name in a pipeline that ``train`` builds."""
    factories: tuple[str, ...]
    """The default factory, and then any others that predict the same columns."""
    rank: int
    """The component's place in a pipeline. Lower ranks run first."""
    columns: tuple[Column, ...]
    kind: Kind = "treebank"
    is_optional: bool = True
    """Whether data of this kind may lack the layer without a warning."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """The component's settings, if the shipped configs have none."""
    word_with: Callable[[str], Word | None] | None = None
    """A function that makes a word with a given label, if setting the column is not enough."""

    def label_examples(self, component: Any) -> Iterator[Word]:
        """Yield synthetic words that together have all of a trained component's labels."""
        for label in getattr(component, "labels", None) or ["_"]:
            if self.word_with is None:
                (word := Word("")).set(self.columns[0].attribute, label)
                yield word
            elif example := self.word_with(label):
                yield example


def tag_columns(nlp: Language, names: Iterable[str]) -> set[str]:
    """Return which of ``upos``, ``xpos`` and ``features`` the named components predict."""
    columns = {"token.pos": "upos", "token.tag": "xpos", "token.morph": "features"}
    found = set()
    for name in names:
        # A UPOS tagger also sets `token.tag`, but only as a stand-in for XPOS.
        meta = nlp.get_pipe_meta(name)
        assigned = ["token.pos"] if meta.factory in UPOS_FACTORIES else meta.assigns
        found |= {columns[attribute] for attribute in assigned if attribute in columns}
    return found
