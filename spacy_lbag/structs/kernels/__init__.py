"""Sequential algorithms, compiled by Numba. Imported on first use, as Numba is slow to load."""

import math
from collections.abc import Callable

from numba import njit


def kernel(function: Callable) -> Callable:
    """Compile on first call, and cache the result if there is anywhere to write."""
    try:
        return njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:
        return njit(function, nogil=True, error_model="numpy")


@kernel
def log_add(first: float, second: float) -> float:
    """Return ``log(exp(first) + exp(second))``."""
    high, low = max(first, second), min(first, second)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))
