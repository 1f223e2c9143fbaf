"""A model's stored arrays, by their names in PyTorch."""

from typing import NamedTuple

import numpy as np

from ..storage.container import SCALES, Arrays


class Weights(NamedTuple):
    """A view of the arrays whose names start with a prefix, such as ``body.layers.0.``."""

    arrays: Arrays
    prefix: str = ""

    def under(self, name: str) -> "Weights":
        return Weights(self.arrays, f"{self.prefix}{name}.")

    def members(self, name: str) -> list["Weights"]:
        """Return the members of a list of modules."""
        start = f"{self.prefix}{name}."
        numbers = {key[len(start) :].split(".")[0] for key in self.arrays if key.startswith(start)}
        return [self.under(f"{name}.{number}") for number in range(len(numbers))]

    def has(self, name: str) -> bool:
        return self.prefix + name in self.arrays

    def array(self, name: str) -> np.ndarray:
        """Return float32, however it is stored. A weight comes with its adapter added in."""
        stored, scales = self._stored(name)
        array = stored if scales is None else stored * scales
        layer = name.removesuffix("weight")
        if layer != name and self.has(f"{layer}up"):
            # The last bits of `@` depend on the number of threads, and 8-bit layers magnify that.
            up, down = self.array(f"{layer}up"), self.array(f"{layer}down")
            return array + np.einsum("or,ri->oi", up, down)
        return array

    def rows(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Look rows up in a table, which stays in 8 bits if it is stored so."""
        stored, scales = self._stored(name)
        return stored.take(rows, 0) if scales is None else stored.take(rows, 0) * scales[rows]

    def _stored(self, name: str) -> tuple[np.ndarray, np.ndarray | None]:
        return self.arrays[self.prefix + name], self.arrays.get(self.prefix + name + SCALES)
