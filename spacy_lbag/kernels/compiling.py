"""Compiling a function with Numba, through a cache that cannot stop a program.

Compiling is most of a first parse. It takes longest for NumPy's functions and for wrappers, so the
kernels of a plain parse get their arrays from the caller, and their helpers have no wrapper.
"""

import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.serialize import dumps

logger = logging.getLogger(__name__)

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
REORDERING = {"reassoc", "contract"}
"""As ``fastmath``, this lets a sum use vector instructions."""

_reason = ""


def cache_of(function: Callable) -> Any:
    """Return a function's cache, which gives a warning where Numba's would raise an error."""
    try:
        return _Forgiving(function)
    except RuntimeError:
        return _Nowhere()


class _Checked(CompileResultCacheImpl):
    """Compresses cached code for zlib's checksum, as damaged code would load and crash."""

    def reduce(self, compiled: Any) -> bytes:
        return zlib.compress(dumps(super().reduce(compiled)), 1)

    def rebuild(self, context: Any, payload: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(payload)))


class _Forgiving(FunctionCache):
    """A cache that is rebuilt if it is damaged, and skipped if it cannot be written."""

    _impl_class = _Checked

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception as error:  # Unpickling a damaged file can raise anything.
            _warn(f"the cache in {self.cache_path} is damaged ({error!r}), and is being rebuilt")
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception as error:
            _warn(f"they cannot be saved in {self.cache_path} ({error})")


class _Nowhere(NullCache):
    """The stand-in for a cache where no folder is writable."""

    def load_overload(self, signature: Any, context: Any) -> None:
        _warn("no folder for their cache is writable")


def _warn(reason: str) -> None:
    global _reason
    if not _reason:
        _reason = reason
        logger.warning(
            "spacy-lbag is compiling its kernels, which takes some seconds: %s. To compile them "
            "only once, set NUMBA_CACHE_DIR to a writable folder with 20 MB free.",
            reason,
        )


def kernel(function: Callable, **options: Any) -> Callable:
    """Compile on first call, and cache the result if there is anywhere to write.

    Beside a read-only package, Numba turns to the user's cache folder.
    """
    compiled: Any = njit(function, **_OPTIONS, **options)
    compiled._cache = cache_of(function)  # Numba has no public way to choose a cache.
    return compiled


def helper(function: Callable, **options: Any) -> Callable:
    """Compile a function that only kernels call, without a wrapper for Python."""
    options["no_cpython_wrapper"] = True
    return njit(function, **_OPTIONS, **options)


lean_kernel = partial(kernel, _nrt=False)
lean_helper = partial(helper, _nrt=False)
"""Lean functions allocate nothing, and so count no references."""

inlined = partial(lean_helper, forceinline=True)
"""The decorator for steps on short rows, where a call would cost more than the work."""

summing = partial(inlined, fastmath=REORDERING)
"""The decorator for sums of positive terms."""
