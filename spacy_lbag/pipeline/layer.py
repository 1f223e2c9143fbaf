"""What the jobs need to know of a layer of annotation."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from spacy.language import Language

from ..corpus.sentence import CONLLU_ATTRIBUTES, Word

Kind = Literal["treebank", "entities"]


@dataclass(frozen=True)
class Column:
    name: str
    """As ``annotate --columns`` has it."""
    attribute: str
    """One of a :class:`Word`'s own, or else a key of MISC."""
    assigns: str
    """What a component that predicts it declares to spaCy."""
    scores: Mapping[str, str]
    """Its keys in ``evaluate --json``, each with its name in a pipeline's ``meta``."""
    probabilities: tuple[str, ...] = ()
    """The kinds that describe it."""

    @property
    def is_note(self) -> bool:
        return self.attribute not in Word.__slots__

    @property
    def rank(self) -> int:
        order = [*CONLLU_ATTRIBUTES, "entity", self.attribute]
        return order.index(self.attribute)


@dataclass(frozen=True)
class Layer:
    component: str
    """Its name in a pipeline that ``train`` builds."""
    factories: tuple[str, ...]
    """Ours, and then any others that predict the same."""
    rank: int
    """Its place in a pipeline."""
    columns: tuple[Column, ...]
    kind: Kind = "treebank"
    is_optional: bool = True
    """Whether data of its kind may lack it without a warning."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """The component's settings, if the shipped configs have none."""
    word_with: Callable[[str], Word | None] | None = None
    """Makes up a word with one of the labels, if that takes more than setting its column."""

    def label_examples(self, component: Any) -> Iterator[Word]:
        """Yield made-up words that have all of a trained component's labels."""
        for label in getattr(component, "labels", None) or ["_"]:
            if self.word_with is None:
                (word := Word("")).set(self.columns[0].attribute, label)
                yield word
            elif own := self.word_with(label):
                yield own


UPOS_FACTORIES = ("lbag_tagger", "lbag_window_tagger")


def tag_columns(nlp: Language, names: Iterable[str]) -> set[str]:
    """Return which of ``upos``, ``xpos`` and ``features`` the named components predict."""
    columns = {"token.pos": "upos", "token.tag": "xpos", "token.morph": "features"}
    found = set()
    for name in names:
        # Our taggers' `tag` only stands in for a finer one.
        meta = nlp.get_pipe_meta(name)
        assigned = ["token.pos"] if meta.factory in UPOS_FACTORIES else meta.assigns
        found |= {columns[each] for each in assigned if each in columns}
    return found
