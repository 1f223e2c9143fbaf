"""What every way of dividing a system's successes and errors into classes has."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .calibration import Claims
from .trees import TreeVerdicts


class Output(NamedTuple):
    """What one seed of a system gave."""

    verdicts: TreeVerdicts
    claims: dict[str, Claims]
    training_counts: Mapping[str, int]  # by form


class Cases(NamedTuple):
    """One class: how many cases it has, and the gold words at fault in each failed one."""

    size: int
    failures: list[list[int]]


Classes = dict[str, Cases]


class Breakdown(NamedTuple):
    title: str
    explanation: str
    classify: Callable[[Output], Classes]
    counts_errors: bool = False
    """Whether every case is an error, so that a class is told by its share of them all."""
    values: Callable[[TreeVerdicts, int], tuple[str, str]] | None = None
    """A gold word's annotation and the system's, for an example that needs no trees."""
    is_ranked: bool = False
    """Whether the classes with the most errors come first, and not in an order of their own."""


def cases_of(is_member: np.ndarray, is_right: np.ndarray) -> Cases:
    return Cases(int(is_member.sum()), np.argwhere(is_member & ~is_right).tolist())


def errors_of(names: Sequence[str], words: Iterable[tuple[str, int]]) -> Classes:
    failures: dict[str, list[list[int]]] = defaultdict(list, {name: [] for name in names})
    for name, word in words:
        failures[name].append([word])
    return {name: Cases(len(own), own) for name, own in failures.items()}
