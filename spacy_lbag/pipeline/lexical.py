"""What the sentence splitter and the lemmatizer share: they learn at once, and need no encoder."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.training import Example

from ..adapters.examples import reference_sentences
from ..corpus.sentence import Sentence
from .batches import BoundedBatches


class LexicalPipe(BoundedBatches, Pipe):
    """A component around a ``chooser`` from :mod:`spacy_lbag.lexical`."""

    def __init__(self, name: str, chooser: Any, scorer: Callable | None) -> None:
        self.name = name
        self.chooser = chooser
        self.scorer = scorer

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        self.learn(reference_sentences(get_examples(), nlp), nlp)

    def learn(self, sentences: Sequence[Sentence], nlp: Language | None) -> None:
        raise NotImplementedError

    def correct(self, sentences: Sequence[Sentence], language: str, nlp: Language) -> None:
        """Go on learning from one language's sentences. Unless it knows how, it starts anew."""
        self.learn(sentences, nlp)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return self.chooser.to_bytes()

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        self.chooser.from_bytes(bytes_data)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        (Path(path) / "model").write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes((Path(path) / "model").read_bytes())
