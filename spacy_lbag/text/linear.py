"""The hashed linear model that the text models share, and a compact table for word lists."""

import zlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..storage.container import pack_compressed, unpack_compressed

Candidate = tuple[Sequence[int], bool]
"""A row of a table, and whether it is the right one."""

# Weights are quantised to whole multiples of this step. Most come to a single step, and setting
# those to zero changes nothing.
_STEP = 1 / 24
# Little data needs more passes, and much data is done with fewer.
_ROWS_TO_VISIT = 6_000_000
_LEAST_EPOCHS, _MOST_EPOCHS = 3, 30
_RATE_OF_CORRECTIONS = 0.04


@lru_cache(2**14)
def code(text: str) -> int:
    """Hash a string for a table's cell. Unlike ``hash``, it is the same in every process."""
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


class Features:
    """The columns of a table, and the combinations of them that get a weight.

    In the template ``"word-1 shape"``, ``word-1`` is the column ``word`` of the previous row.
    Stored weights go with the templates that they were learned for, so those may change. What a
    column holds may not: a new kind of cell needs a new column.
    """

    def __init__(self, columns: str, templates: str) -> None:
        items = [template.split() for template in templates.split(",")]
        self.columns = {name: index for index, name in enumerate(columns.split())}
        self.templates = ", ".join(map(" ".join, items))
        cells = [[*map(self._cell, template)] for template in items]
        self.reach = max(abs(row) for template in cells for row, _ in template)
        # For each template: the number of its cells, and then their offsets in a flat table.
        self.steps = np.zeros((len(cells), 1 + max(map(len, cells))), np.int64)
        for steps, template in zip(self.steps, cells, strict=True):
            offsets = [row * len(self.columns) + column for row, column in template]
            steps[: len(template) + 1] = len(template), *offsets

    def _cell(self, item: str) -> tuple[int, int]:
        name = item.rstrip("+-0123456789")
        return int(item[len(name) :] or 0), self.columns[name]

    def arguments(
        self, table: np.ndarray, rows: np.ndarray, classes: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        """Return what the kernels take: the flat padded table, row offsets, classes and steps."""
        padded = table
        if self.reach:
            padded = np.zeros((len(table) + 2 * self.reach, len(self.columns)), np.uint32)
            padded[self.reach : self.reach + len(table)] = table
        classes = np.zeros(len(rows), np.int64) if classes is None else classes
        return padded.ravel(), (rows + self.reach) * len(self.columns), classes, self.steps


class LinearModel:
    """A linear scorer of the rows of a ``(rows, columns)`` table. Untrained, every score is 0."""

    def __init__(self, features: Features) -> None:
        self.features = self._newest_features = features
        self.weights: np.ndarray | None = None

    def scores(
        self, table: np.ndarray, rows: np.ndarray, classes: np.ndarray | None = None
    ) -> np.ndarray:
        """Return ``(rows,)`` log-odds. Each of the rows' ``classes`` has weights of its own."""
        if self.weights is None:
            return np.zeros(len(rows), np.float32)
        from ..kernels.linear_models import add_scores

        workspace = np.empty(len(self.features.steps), np.uint32)
        totals = np.zeros(len(rows), np.float32)
        add_scores(self.weights, *self.features.arguments(table, rows, classes), workspace, totals)
        return totals * np.float32(_STEP) if self.weights.dtype == np.int8 else totals

    def fit(
        self,
        table: np.ndarray,
        rows: np.ndarray,
        is_right: np.ndarray,
        *,
        classes: np.ndarray | None = None,
        priors: np.ndarray | None = None,
        group_sizes: Sequence[int] | None = None,
        rate: float,
        dropout: float,
        most_weights: int = 2**20,
    ) -> None:
        """Learn to correct the rows' prior scores. In a group of rows at most one is right.

        Dropping features makes the general ones carry weight too, for cases never seen.
        """
        self.weights, self.features = None, self._newest_features
        if not len(rows):
            return
        size = max(2 ** (len(rows) * len(self.features.steps)).bit_length(), 2**16)
        priors = np.zeros(len(rows)) if priors is None else priors
        examples = table, rows, classes, priors, is_right, group_sizes
        is_learned = np.ones(len(self.features.steps), bool)
        steps = self._steps(examples, is_learned, min(size, most_weights), rate, dropout)
        self.weights = (steps * (abs(steps) > 1)).astype(np.int8)

    def correct(
        self,
        table: np.ndarray,
        rows: np.ndarray,
        is_right: np.ndarray,
        scores: np.ndarray,
        group_sizes: Sequence[int] | None = None,
    ) -> None:
        """Train further, on rows that now get these scores.

        Where each language has weights of its own, only those of the rows' language change.
        """
        if self.weights is None or not len(rows):
            return
        templates = self.features.templates.split(",")
        is_by_language = np.array(["language" in template for template in templates])
        is_learned = is_by_language | ~is_by_language.any()
        examples = table, rows, None, scores, is_right, group_sizes
        steps = self._steps(examples, is_learned, len(self.weights), _RATE_OF_CORRECTIONS, 0.0)
        if self.weights.dtype == np.int8:
            self.weights = (self.weights + steps).clip(-127, 127).astype(np.int8)
        else:
            self.weights = self.weights + steps * np.float32(_STEP)

    def _steps(
        self, examples: tuple, is_learned: np.ndarray, size: int, rate: float, dropout: float
    ) -> np.ndarray:
        """Return ``(size,)`` weights, in whole steps, that correct the examples' priors."""
        from ..kernels.linear_models import learn

        table, rows, classes, priors, is_right, group_sizes = examples
        edges = np.arange(len(rows) + 1) if group_sizes is None else np.cumsum([0, *group_sizes])
        weights, squares = np.zeros(size, np.float32), np.full(size, 0.1, np.float32)
        cells = self.features.arguments(table, rows, classes)
        arguments = weights, squares, *cells, priors.astype(np.float32), is_right, edges
        for epoch in range(min(max(_ROWS_TO_VISIT // len(rows), _LEAST_EPOCHS), _MOST_EPOCHS)):
            order = np.random.default_rng(epoch).permutation(len(edges) - 1)
            learn(*arguments, order, rate, dropout, epoch, is_learned)
        return np.rint(weights / _STEP).clip(-127, 127)

    def fit_groups(
        self, groups: Iterable[Sequence[Candidate]], *, rate: float, dropout: float
    ) -> None:
        """Learn to choose among candidates, or to choose none where none is right."""
        *examples, sizes = self._grouped(groups)
        self.fit(*examples, group_sizes=sizes, rate=rate, dropout=dropout)

    def correct_groups(self, groups: Iterable[Sequence[Candidate]]) -> None:
        """Train further on groups of candidates."""
        table, rows, is_right, sizes = self._grouped(groups)
        self.correct(table, rows, is_right, self.scores(table, rows), sizes)

    def _grouped(self, groups: Iterable[Sequence[Candidate]]) -> tuple:
        cells, is_right, sizes = array("I"), [], []
        for group in filter(None, groups):
            sizes.append(len(group))
            for row, verdict in group:
                cells.extend(row)
                is_right.append(verdict)
        table = np.array(cells, np.uint32).reshape(-1, len(self.features.columns))
        return table, np.arange(len(table)), np.array(is_right, bool), sizes

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the weights as they are stored, if there are any."""
        if self.weights is None:
            return {}
        is_quantised = self.weights.dtype == np.int8
        return {"weights": self.weights if is_quantised else self.weights.astype(np.float16)}

    def to_bytes(
        self,
        kind: str,
        description: Mapping[str, Any],
        arrays: Mapping[str, np.ndarray] | None = None,
    ) -> bytes:
        """Pack the weights together with the description and the arrays of the model's owner."""
        description = {**description, "templates": self.features.templates}
        return pack_compressed(kind, description, {**(arrays or {}), **self.arrays()})

    def from_bytes(self, kind: str, content: bytes) -> dict[str, Any]:
        """Load the weights, and return the description and the arrays of the model's owner."""
        stored = unpack_model(kind, content)
        self.restore(stored)
        return {key: value for key, value in stored.items() if key not in ("templates", "weights")}

    def restore(self, stored: Mapping[str, Any]) -> None:
        """Take the weights and their templates from the result of :func:`unpack_model`."""
        self.features = Features(" ".join(self._newest_features.columns), stored["templates"])
        self.weights = weights = stored.get("weights")
        if weights is not None and weights.dtype != np.int8:
            self.weights = weights.astype(np.float32)


def unpack_model(kind: str, content: bytes) -> dict[str, Any]:
    """Return a stored model's description and arrays in one dictionary."""
    description, arrays = unpack_compressed(kind, content)
    return description | arrays


class HashedTable:
    """A byte for each of many 32-bit hashes, in a fifth of a dictionary's memory.

    A missing key has the value 0.
    """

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
