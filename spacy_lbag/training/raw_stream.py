"""An endless stream of shards from a text cache, whose place in it a checkpoint keeps."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..corpus.indexed import IndexedText
from ..nn.base_encoder import BaseEncoder, Encoded
from .sampling import ShardSize, likeness_weights
from .text_cache import TextCache

# Of a large pool only some sentences are drawn by weight, or the likest would come in bunches.
_MOST_DRAWN = 10_000


class RawShard(NamedTuple):
    pool: Encoded
    sentences: np.ndarray

    @property
    def words(self) -> int:
        return int(self.pool.text.lengths[self.sentences].sum())


class RawStream:
    """Every sentence comes once an epoch, unless those like a ``sample`` are to be preferred."""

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
            weights = likeness_weights(text, self.sample, self.likeness)
            drawn = random.choice(len(text), min(len(text), _MOST_DRAWN), p=weights)
        pool = self.encoder.encode(text)
        return [RawShard(pool, each) for each in size.cut(drawn, text.lengths, random)]

    def state_dict(self) -> dict[str, Tensor]:
        return {"place": torch.tensor([self.pool_number, self.taken])}

    def load_state_dict(self, tensors: Mapping[str, Tensor]) -> None:
        self.pool_number, self.taken = tensors["place"].tolist()
