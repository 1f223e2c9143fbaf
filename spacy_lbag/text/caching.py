"""Bounded memory: caches of results by word, and models that load by language."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Generic, Protocol, TypeVar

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


class Storable(Protocol):
    def to_bytes(self) -> bytes: ...

    def from_bytes(self, content: bytes) -> None: ...


Model = TypeVar("Model", bound=Storable)


class ByLanguage(Generic[Model]):
    """``create`` makes a language's model that has learned nothing. A lone model serves all."""

    def __init__(
        self, create: Callable[[str], Model], stored: Mapping[str, bytes] | None = None
    ) -> None:
        self.create, self._stored = create, dict(stored or {})
        self._models: dict[str, Model] = {} if stored else {"": create("")}
        self.languages = [*(self._stored or self._models)]
        if len(self.languages) == 1:
            self[""]  # A damaged one shows as it is loaded.

    @classmethod
    def of(cls, create: Callable[[str], Model], models: Mapping[str, Model]) -> "ByLanguage[Model]":
        result = cls(create)
        if models:
            result._models, result.languages = dict(models), [*models]
        return result

    def __getitem__(self, language: str) -> Model:
        if len(self.languages) == 1:
            (language,) = self.languages
        if (model := self._models.get(language)) is None:
            model = self.create(language)
            if language in self._stored:
                model.from_bytes(self._stored[language])
            self._models[language] = model
        return model

    def kept(self, language: str) -> Model:
        """Return a language's model, which may then change, and will be stored as it is."""
        model = self[language]
        if len(self.languages) > 1:
            self._stored.pop(language, None)
            self.languages += [language] * (language not in self.languages)
        return model

    def stored(self) -> dict[str, bytes]:
        """Return the bytes of each model that has learned."""
        if len(self.languages) == 1:
            return {self.languages[0]: self[""].to_bytes()}
        return {name: self._stored.get(name) or self[name].to_bytes() for name in self.languages}
