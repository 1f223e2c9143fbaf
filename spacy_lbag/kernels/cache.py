"""Numba's cache of compiled kernels, made unable to stop a program."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, NullCache

logger = logging.getLogger(__name__)

_reason = ""


def cache_of(function: Callable) -> Any:
    try:
        return _Forgiving(function)
    except RuntimeError:
        return _Nowhere()


class _Forgiving(FunctionCache):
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
