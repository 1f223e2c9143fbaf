"""Arrays and a description of plain data, as safetensors with a kind and a version."""

import json
import lzma
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from ..errors import InputError
from .versions import VERSIONS, migrated

SCALES = ":scales"
"""The suffix of the name under which a matrix of 8-bit integers has its rows' scales."""

Arrays = dict[str, np.ndarray]
Description = dict[str, Any]

_KEY = "spacy_lbag"
_XZ = b"\xfd7zXZ"
# Sparse bytes have few repeats that a long search would find.
_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 4, "dict_size": 2**20, "pb": 0}]


def pack(
    kind: str,
    description: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    version: int | None = None,
) -> bytes:
    """Return the bytes of a stored file, with a checksum.

    ``version`` is the earliest that can hold this content, and by default the kind's latest.
    """
    checksum = _checksum(json.loads(json.dumps(description)), arrays)
    return _saved(kind, {**description, "checksum": checksum}, arrays, version)


def unpack(kind: str, content: bytes) -> tuple[Description, Arrays]:
    """Undo :func:`pack`, and bring the description up to the kind's latest version."""
    try:
        arrays = safetensors.numpy.load(content)
    except (SafetensorError, ValueError, KeyError):
        raise _damaged(kind) from None
    description, version = _header(kind, content)
    checksum = description.pop("checksum", None)
    if checksum and checksum != _checksum(description, arrays):
        raise InputError(f"this {kind} is damaged: it has changed since it was saved")
    return migrated(kind, version, description), arrays


def read_description(kind: str, path: Path) -> Description:
    """Return a file's description without reading its arrays."""
    with path.open("rb") as file:
        size = file.read(8)
        start = size + file.read(min(int.from_bytes(size, "little"), path.stat().st_size))
    description, version = _header(kind, start)
    return migrated(kind, version, description)


def pack_compressed(
    kind: str,
    description: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    version: int | None = None,
) -> bytes:
    """Pack word lists and hashed tables, which shrink severalfold.

    Version 1 uses zlib and later ones xz. Both formats have a checksum of their own.
    """
    content = _saved(kind, description, arrays, version)
    return zlib.compress(content) if version == 1 else lzma.compress(content, filters=_FILTERS)


def unpack_compressed(kind: str, content: bytes) -> tuple[Description, Arrays]:
    try:
        return unpack(kind, (lzma if content.startswith(_XZ) else zlib).decompress(content))
    except (zlib.error, lzma.LZMAError):
        raise _damaged(kind) from None


def _saved(
    kind: str, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray], version: int | None
) -> bytes:
    header = json.dumps({"kind": kind, "version": version or VERSIONS.get(kind, 1), **description})
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, {_KEY: header})


def _header(kind: str, content: bytes) -> tuple[Description, int]:
    try:
        # The library offers the header of a file, but not that of bytes.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        description = json.loads(header["__metadata__"][_KEY])
        stored_kind, version = description.pop("kind"), description.pop("version")
    except (ValueError, KeyError, TypeError):
        raise _damaged(kind) from None
    if stored_kind != kind:
        raise InputError(f"this is a spacy-lbag {stored_kind}, where the {kind} was expected")
    return description, version


def _checksum(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> int:
    checksum = zlib.crc32(json.dumps(description).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(np.ascontiguousarray(arrays[name]).ravel().data, checksum)
    return checksum


def _damaged(kind: str) -> InputError:
    return InputError(f"this is no spacy-lbag {kind}, or it is damaged or cut off")
