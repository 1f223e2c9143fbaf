"""Raw text, indexed once into a file, and the endless stream of shards that is read from it.

The file is a run of blocks, then a JSON description, then that description's length. A block has
its own list of forms, so that nothing in memory grows with the corpus but one offset a block.
"""

import hashlib
import json
import math
import mmap
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..corpus.indexed import IndexedText
from ..errors import InputError
from ..nn.base_encoder import BaseEncoder, Encoded
from ..storage.files import replacing
from ..storage.versions import VERSIONS, check_version
from .sampling import ShardSize, similarity_weights

_BLOCK_SENTENCES = 256
_BLOCKS_AT_ONCE = 160
_COUNTED_FORMS = 300_000
"""When twice as many have a count, the rarer half lose theirs."""
_FIRST_HELD_OUT = 25
_MOST_HELD_OUT = 500
# Only so many sentences of a pool are drawn by weight, or the most similar would come in bunches.
_MOST_DRAWN = 10_000


class TextCache:
    """A file of tokenized sentences, which is read a few blocks at a time.

    counts:
        The commonest forms' counts. One that was dropped as rare and came back is counted too low.
    digest:
        A hash of the content.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            size = int.from_bytes(self._map[-8:], "little")
            stored = json.loads(self._map[-8 - size : -8])
            version, self._edges = stored["version"], stored["edges"]
        except OSError as error:
            raise InputError(f"cannot read the text cache: {error.strerror}", path) from None
        except (ValueError, KeyError, TypeError):
            raise InputError("the text cache is damaged or cut off; remove it", path) from None
        check_version("text cache", version, path)
        self.counts: Counter[str] = Counter(stored["counts"])
        self.digest: str = stored["digest"]
        self.sentences: int = stored["sentences"]
        self.words: int = stored["words"]
        self.held_out = IndexedText.from_sentences(stored["held_out"])
        self._release()

    @classmethod
    def write(cls, path: Path, sentences: Iterable[Sequence[str]]) -> "TextCache":
        """Index the sentences. Holding out the square-numbered ones takes a few from everywhere."""
        held_out: list[Sequence[str]] = []

        def for_training() -> Iterator[Sequence[str]]:
            for number, sentence in enumerate(sentences, 1):
                if number >= _FIRST_HELD_OUT and math.isqrt(number) ** 2 == number:
                    held_out.append(sentence)
                else:
                    yield sentence

        stream, digest, edges = for_training(), hashlib.sha256(), [0]
        counts: Counter[str] = Counter()
        sentence_count = word_count = 0
        with replacing(path) as staged, staged.open("wb") as file:
            while len(block := IndexedText.from_sentences(islice(stream, _BLOCK_SENTENCES))):
                numbers = np.concatenate([[len(block)], block.lengths, block.tokens])
                content = numbers.astype("<i4").tobytes() + "\n".join(block.forms).encode()
                digest.update(content)
                edges.append(edges[-1] + file.write(content))
                sentence_count += len(block)
                word_count += len(block.tokens)
                counts.update(block.counts())
                if len(counts) > 2 * _COUNTED_FORMS:
                    counts = Counter(dict(counts.most_common(_COUNTED_FORMS)))
            description = {
                "version": VERSIONS["text cache"],
                "edges": edges,
                "counts": dict(counts.most_common(_COUNTED_FORMS)),
                "digest": digest.hexdigest(),
                "sentences": sentence_count,
                "words": word_count,
                "held_out": held_out[:: 1 + len(held_out) // _MOST_HELD_OUT],
            }
            file.write(file.write(json.dumps(description).encode()).to_bytes(8, "little"))
            file.flush()
            os.fsync(file.fileno())
        return cls(path)

    def pool_count(self) -> int:
        """Return how many pools an epoch has."""
        return math.ceil((len(self._edges) - 1) / _BLOCKS_AT_ONCE)

    def pool(self, seed: int, number: int) -> IndexedText:
        """Return some blocks from all over the text. Each epoch's pools have every block once."""
        epoch, place = divmod(number, self.pool_count())
        order = np.random.default_rng([seed, epoch]).permutation(len(self._edges) - 1)
        indices: dict[str, int] = defaultdict(count().__next__)
        tokens, lengths = [], []
        for index in np.sort(order[place :: self.pool_count()]).tolist():
            block = self._block(index)
            numbers = np.fromiter(map(indices.__getitem__, block.forms), np.int32, len(block.forms))
            tokens.append(numbers[block.tokens])
            lengths.append(block.lengths)
        return IndexedText(list(indices), np.concatenate(tokens), np.concatenate(lengths))

    def pools(self) -> Iterator[IndexedText]:
        """Yield the whole text."""
        return (self.pool(0, number) for number in range(self.pool_count()))

    def _block(self, index: int) -> IndexedText:
        content = self._map[self._edges[index] : self._edges[index + 1]]
        self._release()
        sentences = int.from_bytes(content[:4], "little")
        lengths = np.frombuffer(content, "<i4", sentences, 4).astype(np.int64)
        tokens = np.frombuffer(content, "<i4", lengths.sum(), 4 + 4 * sentences)
        forms = content[4 * (1 + sentences + len(tokens)) :].decode().split("\n")
        return IndexedText(forms, tokens, lengths)

    def _release(self) -> None:
        """Unmap the pages read. They would count as our memory, though the system caches them."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)

    def close(self) -> None:
        self._map.close()


class RawShard(NamedTuple):
    """The numbers of some sentences in a pool."""

    pool: Encoded
    sentences: np.ndarray

    @property
    def words(self) -> int:
        return int(self.pool.text.lengths[self.sentences].sum())


class RawStream:
    """An endless stream of shards of raw text, whose place a checkpoint can hold.

    Every sentence comes once an epoch, unless ``likeness`` prefers those like the ``sample``'s.
    """

    def __init__(
        self,
        cache: TextCache,
        encoder: BaseEncoder,
        sample: IndexedText | None = None,
        likeness: float = 0.0,
    ) -> None:
        self.cache, self.encoder = cache, encoder
        self.sample, self.likeness = sample, likeness
        self.pool_number = self.taken = 0

    def shards(self, size: ShardSize, seed: int) -> Iterator[RawShard]:
        # The next pool is prepared meanwhile, or a GPU would stand still for it.
        with ThreadPoolExecutor(1) as background:
            coming = background.submit(self._pool, self.pool_number, size, seed)
            while True:
                shards = coming.result()
                coming = background.submit(self._pool, self.pool_number + 1, size, seed)
                while self.taken < len(shards):
                    self.taken += 1
                    yield shards[self.taken - 1]
                self.pool_number, self.taken = self.pool_number + 1, 0

    def _pool(self, number: int, size: ShardSize, seed: int) -> list[RawShard]:
        text, random = self.cache.pool(seed, number), np.random.default_rng([seed, number, 1])
        if self.sample is None or not self.likeness:
            drawn = random.permutation(len(text))
        else:
            weights = similarity_weights(text, self.sample, self.likeness)
            drawn = random.choice(len(text), min(len(text), _MOST_DRAWN), p=weights)
        pool = self.encoder.encode(text)
        return [RawShard(pool, numbers) for numbers in size.group(drawn, text.lengths, random)]

    def state_dict(self) -> dict[str, Tensor]:
        return {"place": torch.tensor([self.pool_number, self.taken])}

    def load_state_dict(self, tensors: Mapping[str, Tensor]) -> None:
        self.pool_number, self.taken = tensors["place"].tolist()
