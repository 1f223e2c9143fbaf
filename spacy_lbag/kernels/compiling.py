"""The ways to compile a function.

Compiling is most of a first parse. It takes longest for NumPy's functions and for wrappers, so the
kernels of a plain parse get their arrays from the caller, and their helpers have no wrapper.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit

from .cache import cache_of

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
REORDERING = {"reassoc", "contract"}
"""As ``fastmath``, this lets a sum use vector instructions."""


def kernel(function: Callable, **options: Any) -> Callable:
    """Compile on first call, and cache the result if there is anywhere to write.

    Beside a read-only package, Numba turns to the user's cache folder.
    """
    compiled: Any = njit(function, **_OPTIONS, **options)
    compiled._cache = cache_of(function)  # Numba has no public way to choose a cache.
    return compiled


def helper(function: Callable, **options: Any) -> Callable:
    """For a function that only kernels call."""
    options["no_cpython_wrapper"] = True
    return njit(function, **_OPTIONS, **options)


lean_kernel = partial(kernel, _nrt=False)
lean_helper = partial(helper, _nrt=False)
"""These allocate nothing, and so count no references."""

inlined = partial(lean_helper, forceinline=True)
"""For steps on short rows, where a call would cost more than the work."""

summing = partial(inlined, fastmath=REORDERING)
"""For sums of positive terms."""
