"""The values of a JSON or JSONL file, each with its line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from .data_file import DataFile
from .lines import LONGEST_LINE

UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_BEFORE_AN_ITEM = re.compile(r"\s*[\[,]\s*")


def json_items(file: DataFile) -> Iterator[tuple[int, Any]]:
    """Yield each line's value, or each item of an array."""
    if file.text_format == "jsonl":
        for number, line in file.lines():
            if line.strip():
                yield number, _parsed(line, file.path, number)
        return
    lines, size = [], 0
    for number, line in file.lines():
        lines.append(line)
        if (size := size + len(line)) > LONGEST_LINE:
            cause = f"a JSON file may have {LONGEST_LINE:,} characters; save it as JSONL"
            raise InputError(cause, file.path, number)
    content = "\n".join(lines)
    if not isinstance(value := _parsed(content, file.path, 1), list):
        yield 1, value
        return
    number, start, end, decoder = 1, 0, 0, json.JSONDecoder()
    for item in value:
        before = _BEFORE_AN_ITEM.match(content, end)
        assert before is not None
        number, start = number + content.count("\n", start, before.end()), before.end()
        end = decoder.raw_decode(content, start)[1]
        yield number, item


def _parsed(content: str, path: Path, first_line: int) -> object:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        cause = f"expected JSON: {error.msg.lower()}, at column {error.colno}"
        raise InputError(cause, path, first_line + error.lineno - 1) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"expected JSON: {error}", path, first_line) from None
