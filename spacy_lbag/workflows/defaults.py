"""The default settings that a job starts with. It keeps them to its end, across upgrades."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from thinc.api import Config

_PACKAGE = Path(__file__).parents[1]
SHIPPED_CONFIGS = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"
"""Inside an installed package, and beside it in a checkout."""

_COMMENT = re.compile(r"^(#.*)?\n", re.MULTILINE)


class Defaults(NamedTuple):
    configs: Mapping[str, str]
    """The text of each shipped config, by its name."""
    parameters: Mapping[str, list[str]]
    """Those that each of our registered functions had. One that is not listed counts whole."""
    sorts_words: bool = False
    """Whether equally frequent words get their rows by spelling, and not in the text's order."""

    @classmethod
    def installed(cls) -> "Defaults":
        paths = sorted(SHIPPED_CONFIGS.glob("*.cfg"))
        configs = {path.stem: _COMMENT.sub("", path.read_text("utf-8")) for path in paths}
        return cls(configs, {}, sorts_words=True)

    @property
    def is_of_first_release(self) -> bool:
        return "multilingual" not in self.configs

    def with_parameters_of(self, filled: Config) -> "Defaults":
        found = {name: list(section) for name, section in _our_sections(filled)}
        return self._replace(parameters={**found, **self.parameters})

    def as_first_filled(self, filled: Config) -> Config:
        """Return the config without the settings that a later release has filled in."""
        result = filled.copy()
        for name, section in _our_sections(result):
            for key in set(section) - set(self.parameters.get(name, section)):
                del section[key]
        return result


def _our_sections(section: dict) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in list(section.items()):
        if isinstance(value, dict):
            yield from _our_sections(value)
        elif (key == "factory" or key[0] == "@") and str(value).startswith(
            ("lbag_", "spacy_lbag.")
        ):
            yield value, section
