"""What the sentence splitter and the lemmatizer share: they learn at once, and need no encoder."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.training import Example

from ..adapters.examples import reference_sentences
from ..adapters.packages import follow_link
from ..corpus.sentence import Sentence
from ..formats.checksums import read_part, seal, unsealing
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

    def export(self) -> bytes:
        """Return what it has learned, for :meth:`restore`."""
        return self.chooser.to_bytes()

    def restore(self, content: bytes) -> None:
        self.chooser.from_bytes(content)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return seal(self.export())

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with unsealing(bytes_data, f"the component {self.name}") as content:
            self.restore(content)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        (Path(path) / "model").write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return read_part(follow_link(Path(path)) / "model", self.from_bytes)
