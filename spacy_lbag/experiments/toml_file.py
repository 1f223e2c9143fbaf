"""Reading a TOML file of settings, with faults that name their line."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from ..corpus.lines import read_lines
from ..errors import InputError


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(line for _, line in read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(f"bad TOML: {error}", path, int(line[1]) if line else None) from None


def most_telling(error: ValidationError) -> ErrorDetails:
    """A misspelt key also shows as a missing one, which says less."""
    return min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")


def fault_at(path: Path, cause: str, word: object) -> InputError:
    """TOML's parser keeps no places, so the line is the first that has the word."""
    pattern = re.compile(rf"(?<![\w-]){re.escape(str(word))}(?![\w-])")
    found = (n for n, line in read_lines(path) if pattern.search(line) and line.lstrip()[0] != "#")
    return InputError(cause, path, next(found, 1))
