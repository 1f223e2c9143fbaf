"""Batches of Docs that are limited in tokens too, so that one ``batch_size`` suits any texts."""

from collections.abc import Iterable, Iterator

from spacy.tokens import Doc
from thinc.api import get_current_ops

from ..runtime.threads import thread_count

_TOKENS_FOR_A_THREAD, _TOKENS_FOR_A_GPU = 4096, 65_536


class BoundedBatches:
    """Comes before a spaCy ``Pipe`` among a component's bases."""

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in bounded_batches(stream, batch_size):
            yield from super().pipe(docs, batch_size=batch_size)  # type: ignore[misc]


def bounded_batches(stream: Iterable[Doc], most_docs: int) -> Iterator[list[Doc]]:
    is_cpu = get_current_ops().device_type == "cpu"
    enough = _TOKENS_FOR_A_THREAD * thread_count() if is_cpu else _TOKENS_FOR_A_GPU
    docs, tokens = [], 0
    for doc in stream:
        docs.append(doc)
        tokens += len(doc)
        if len(docs) >= most_docs or tokens >= enough:
            yield docs
            docs, tokens = [], 0
    if docs:
        yield docs
