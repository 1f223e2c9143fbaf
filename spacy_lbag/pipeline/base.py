"""The base classes and mixins of our components."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import get_current_ops

from ..corpus.sentence import Sentence, by_language
from ..doc.examples import reference_sentences
from ..doc.languages import token_languages
from ..doc.packages import follow_link
from ..doc.tokenizer import Tokenizer
from ..errors import InputError
from ..runtime.threads import thread_count
from ..storage.checksums import (
    checksum_path,
    read_part,
    require_part,
    seal,
    unsealing,
    verify_checksum,
    write_checksum,
)
from ..training.tasks import Task, words_of
from .models.batching import bounded_batches

_TOKENS_FOR_A_THREAD, _TOKENS_FOR_A_GPU = 4096, 65_536
_PARTS = "cfg", "model"
_CHECKED_PARTS = "checked_parts"
"""The entry of a stored ``cfg`` that lists the parts with checksums, so that a lost one shows."""


class BoundedBatches:
    """A mixin that limits a batch's tokens as well as its Docs. List it before spaCy's ``Pipe``."""

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        is_cpu = get_current_ops().device_type == "cpu"
        max_tokens = _TOKENS_FOR_A_THREAD * thread_count() if is_cpu else _TOKENS_FOR_A_GPU
        for docs in bounded_batches(stream, len, max_tokens, max_count=batch_size):
            yield from super().pipe(docs, batch_size=batch_size)  # type: ignore[misc]


class Checksummed:
    """A mixin that stores and verifies checksums. List it before spaCy's ``TrainablePipe``."""

    name: str
    cfg: dict[str, Any]

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return seal(super().to_bytes(exclude=exclude))  # type: ignore[misc]

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Any:
        with unsealing(bytes_data, f"the component {self.name}") as content:
            return super().from_bytes(content, exclude=exclude)  # type: ignore[misc]

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        exclude = tuple(exclude)
        parts = self.cfg[_CHECKED_PARTS] = [part for part in _PARTS if part not in exclude]
        try:
            super().to_disk(path, exclude=exclude)  # type: ignore[misc]
        finally:
            del self.cfg[_CHECKED_PARTS]
        for part in parts:
            write_checksum(Path(path) / part)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Any:
        folder, exclude = Path(path), tuple(exclude)
        parts = [part for part in _PARTS if part not in exclude]
        for part in parts:
            verify_checksum(folder / part)
        if "cfg" in parts:
            for part in read_part(folder / "cfg", _checked_parts):
                if part in parts:
                    require_part(checksum_path(folder / part))
        super().from_disk(path, exclude=exclude)  # type: ignore[misc]
        self.cfg.pop(_CHECKED_PARTS, None)
        return self


def _checked_parts(cfg: bytes) -> list[str]:
    try:
        return json.loads(cfg).get(_CHECKED_PARTS, [])
    except (ValueError, AttributeError):
        raise InputError("this file is damaged or cut off") from None


class KnowsLanguages:
    """A component that needs each token's language, and has it guessed where there is none."""

    tokenizer: Tokenizer | None = None

    def in_pipeline(self, nlp: Language) -> Any:
        """Attach the pipeline's tokenizer, which does the guessing, and return the component."""
        self.tokenizer = nlp.tokenizer if isinstance(nlp.tokenizer, Tokenizer) else None
        return self

    def learn_languages(self, sentences: Sequence[Sentence]) -> None:
        """Record which labels each language has in these sentences. By default, do nothing."""

    def languages_of(self, doc: Doc) -> list[str]:
        """Return each token's language, empty where there is none."""
        return self.tokenizer.languages_of(doc) if self.tokenizer else token_languages(doc)


def labels_by_language(
    sentences: Sequence[Sentence], task: Task, known: Mapping[str, list[str]] | None = None
) -> dict[str, list[str]]:
    """Return the labels of each language that has a treebank, added to those ``known``.

    The result is empty unless there are several such languages.
    """
    from_treebanks = (
        sentence
        for sentence in sentences
        if sentence.words[0].upos and not sentence.auxiliary_source
    )
    labels = dict(known or {})
    for language, group in by_language(from_treebanks).items():
        labels[language] = sorted({*labels.get(language, ()), *task.labels(words_of(group))})
    return labels if len(labels) > 1 else {}


class LexicalPipe(BoundedBatches, Pipe):
    """A component that needs no encoder, around a ``classifier`` such as those in ``text/``."""

    def __init__(self, name: str, classifier: Any, scorer: Callable | None) -> None:
        self.name = name
        self.classifier = classifier
        self.scorer = scorer

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        self.learn(reference_sentences(get_examples(), nlp), nlp)

    def learn(self, sentences: Sequence[Sentence], nlp: Language | None) -> None:
        """Train the classifier from scratch."""
        raise NotImplementedError

    def correct(self, sentences: Sequence[Sentence], language: str, nlp: Language) -> None:
        """Learn further from one language's sentences. By default, this trains from scratch."""
        self.learn(sentences, nlp)

    def export(self) -> bytes:
        """Return what the component has learned, as bytes for :meth:`restore`."""
        return self.classifier.to_bytes()

    def restore(self, content: bytes) -> None:
        self.classifier.from_bytes(content)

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
