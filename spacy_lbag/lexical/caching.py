"""Remembering what was worked out for a word, in bounded memory."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

_Method = TypeVar("_Method", bound=Callable)
_SIZE = 20_000


class Caching:
    """An object with one method whose latest results are kept, but not pickled."""

    _cache: Any = None

    def cached(self, method: _Method) -> _Method:
        if self._cache is None:
            self._cache = lru_cache(_SIZE)(method)
        return self._cache

    def forget(self) -> None:
        self._cache = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cache": None}
