"""Bounded memory: caches of results by word, and models that load by language."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Generic, Protocol, TypeVar

_Method = TypeVar("_Method", bound=Callable)
_SIZE = 20_000


class Caching:
    """A mixin that caches the latest results of one method. The cache is not pickled."""

    _cache: Any = None

    def cached(self, method: _Method) -> _Method:
        if self._cache is None:
            self._cache = lru_cache(_SIZE)(method)
        return self._cache

    def forget(self) -> None:
        """Empty the cache, once the model has changed."""
        self._cache = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cache": None}


class Storable(Protocol):
    """A model that can be saved."""

    def to_bytes(self) -> bytes: ...


Model = TypeVar("Model", bound=Storable)


class ByLanguage(Generic[Model]):
    """One model for each language, loaded on first use. A lone model serves all languages.

    ``create`` makes the untrained model of a language.
    """

    def __init__(self, create: Callable[[str], Model]) -> None:
        self.create = create
        self.languages = [""]
        self._models = {"": create("")}
        self._stored: dict[str, bytes] = {}
        self._load: Callable[[bytes], Model] | None = None

    @classmethod
    def from_stored(
        cls,
        create: Callable[[str], Model],
        load: Callable[[bytes], Model],
        stored: Mapping[str, bytes],
    ) -> "ByLanguage[Model]":
        """Undo :meth:`stored`. ``load`` turns one language's bytes into its model."""
        result = cls(create)
        if stored:
            result.languages, result._models = [*stored], {}
            result._stored, result._load = dict(stored), load
        if len(stored) == 1:
            result[""]  # Load a lone model now, so that any damage shows at once.
        return result

    @classmethod
    def of(cls, create: Callable[[str], Model], models: Mapping[str, Model]) -> "ByLanguage[Model]":
        """Wrap models that are already in memory."""
        result = cls(create)
        if models:
            result._models, result.languages = dict(models), [*models]
        return result

    def __getitem__(self, language: str) -> Model:
        if len(self.languages) == 1:
            (language,) = self.languages
        if (model := self._models.get(language)) is None:
            if self._load and language in self._stored:
                model = self._load(self._stored[language])
            else:
                model = self.create(language)
            self._models[language] = model
        return model

    def kept(self, language: str) -> Model:
        """Return a language's model for training. Its changes will be saved."""
        model = self[language]
        if len(self.languages) > 1:
            self._stored.pop(language, None)
            if language not in self.languages:
                self.languages.append(language)
        return model

    def stored(self) -> dict[str, bytes]:
        """Return the bytes of each model that has learned."""
        if len(self.languages) == 1:
            return {self.languages[0]: self[""].to_bytes()}
        return {name: self._stored.get(name) or self[name].to_bytes() for name in self.languages}
