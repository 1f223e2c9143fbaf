"""A byte for each of many keys, in a fifth of a dictionary's memory."""

from collections.abc import Iterator, Mapping

import numpy as np


class HashedTable:
    """Keys are 32-bit hashes. One that is not there has the value 0."""

    def __init__(self, values: Mapping[int, int] | None = None) -> None:
        pairs = np.array(sorted({0: 0, **(values or {})}.items()), np.uint32)
        self.keys, self.values = pairs[:, 0].copy(), pairs[:, 1].astype(np.uint8)

    def __getitem__(self, keys: np.ndarray | np.uint32) -> np.ndarray:
        places = self.keys.searchsorted(keys, side="right") - 1
        return self.values[places] * (self.keys[places] == keys)

    def items(self) -> Iterator[tuple[int, int]]:
        return zip(self.keys.tolist(), self.values.tolist(), strict=True)

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """Return what is stored. The gaps between the keys compress well, byte by byte."""
        gaps = np.diff(self.keys, prepend=np.uint32(0)).astype("<u4")
        return {f"{name}.gaps": gaps.view(np.uint8).reshape(-1, 4).T, f"{name}.values": self.values}

    @classmethod
    def stored(cls, arrays: Mapping[str, np.ndarray], name: str) -> "HashedTable":
        table = cls()
        gaps = np.ascontiguousarray(arrays[f"{name}.gaps"].T).view("<u4").ravel()
        table.keys, table.values = gaps.cumsum(dtype=np.uint32), arrays[f"{name}.values"]
        return table
