"""Compiling a function with Numba, through a cache that cannot stop a program.

Compiling is most of a first parse. It takes longest for NumPy's functions and for wrappers, so the
kernels of a plain parse get their arrays from the caller, and their helpers have no wrapper.
"""

import hashlib
import logging
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from .cache_folders import cache_folders

logger = logging.getLogger(__name__)

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
REORDERING = {"reassoc", "contract"}
"""As ``fastmath``, this lets a sum use vector instructions."""

_FOLDER = Path(__file__).parent
_BESIDE_THE_SOURCE = _FOLDER / "__pycache__"
_reason = ""


class _Checked(CompileResultCacheImpl):
    """Compresses cached code for zlib's checksum, as damaged code would load and crash."""

    def reduce(self, compiled: Any) -> bytes:
        return zlib.compress(dumps(super().reduce(compiled)), 1)

    def rebuild(self, context: Any, payload: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(payload)))


class _Locator(NamedTuple):
    """Tells Numba where one function's cache is. Numba's own refuse a read-only folder."""

    folder: Path
    line: int = 0

    def from_function(self, function: Callable, _: str) -> "_Locator":
        return self._replace(line=function.__code__.co_firstlineno)

    def get_cache_path(self) -> str:
        return str(self.folder)

    def ensure_cache_path(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return _source_checksum()

    def get_disambiguator(self) -> str:
        return str(self.line)


@cache
def _source_checksum() -> str:
    """Return a checksum of all the kernels' files, since one may use the helpers of another."""
    sources = (path.read_bytes() for path in sorted(_FOLDER.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


def _cache_in(folder: Path, function: Callable) -> FunctionCache:
    """Return Numba's cache of a function in this folder. Only a subclass can name the folder."""
    if folder != _BESIDE_THE_SOURCE:  # Several installed versions may share the folder.
        folder = folder / f"kernels-{_source_checksum()}"
    located = type("Located", (_Checked,), {"_locator_classes": [_Locator(folder)]})
    return type("Cache", (FunctionCache,), {"_impl_class": located})(function)


class _Cache(NullCache):
    """A function's cache in all the cache folders. It warns where Numba's would raise an error."""

    def __init__(self, function: Callable) -> None:
        self._function = function

    def _in_each_folder(self) -> Iterator[FunctionCache]:
        return (_cache_in(folder, self._function) for folder in cache_folders(_BESIDE_THE_SOURCE))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own `load_overload` first imports all of its compiler, a fifth of a first parse.
        rtsys.initialize(context)
        for stored in self._in_each_folder():
            try:
                if compiled := stored._load_overload(signature, context):
                    return compiled
            except OSError:
                continue
            except Exception as error:  # Unpickling a damaged file can raise anything.
                _warn(f"the cache in {stored.cache_path} is damaged ({error!r})")
                with suppress(OSError):
                    stored.flush()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        for stored in self._in_each_folder():
            try:
                return stored.save_overload(signature, compiled)
            except Exception as error:
                reason = f"they cannot be saved in {stored.cache_path} ({error})"
        _warn(reason)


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
    """Compile on first call, and cache the result if there is anywhere to write."""
    compiled: Any = njit(function, **_OPTIONS, **options)
    compiled._cache = _Cache(function)  # Numba has no public way to choose a cache.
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
