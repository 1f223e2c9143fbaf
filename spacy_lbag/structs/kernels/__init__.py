"""Sequential algorithms, compiled by Numba. Imported on first use, as Numba is slow to load.

``projective``, ``nonprojective`` and ``chain`` each offer three functions of float64 scores
and int64 lengths: ``sums`` gives log-partitions and marginals, ``best`` the best structures and
their totals, and ``samples`` draws. A total is minus infinity where no structure is allowed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit

from .cache import cache_of


def kernel(function: Callable, **options: Any) -> Callable:
    """Compile on first call, and cache the result if there is anywhere to write.

    Beside a read-only package, Numba turns to the user's cache folder.
    """
    compiled: Any = njit(function, nogil=True, error_model="numpy", **options)
    compiled._cache = cache_of(function)  # Numba has no public way to choose a cache.
    return compiled


summing_kernel = partial(kernel, forceinline=True, fastmath={"reassoc", "contract"})
"""For sums of positive terms. They may be reordered, and so use vector instructions."""

inlined = partial(kernel, forceinline=True)
"""For steps on short rows, where a call would cost more than the work."""
