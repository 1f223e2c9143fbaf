"""simplemma's lists of lemmas, unpacked once into a cache folder and then mapped from there.

A mapped file takes memory only for the pages that are read, and all processes share those. It holds
32-bit numbers and then bytes: a checksum of the rest, whether the words are spelt backwards, the
count of the blocks' starts, those starts, and the blocks of :mod:`kernels.front_coding`.
"""

import mmap
import zlib
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import simplemma
from simplemma.strategies.dictionaries import dictionary_factory, frontcode

from ..errors import InputError
from ..kernels.cache_folders import cache_folders
from ..kernels.front_coding import BLOCK_RECORDS, LONGEST, cut_into_blocks, find
from ..storage.files import replacing

_FOLDER = f"simplemma-{simplemma.__version__}"
_HEADER_NUMBERS, _NUMBER_BYTES = 3, 4
_in_use: deque["LemmaList"] = deque(maxlen=3)


class LemmaList:
    """One language's lemmas by form. It serves as simplemma's dictionary, and as its factory."""

    def __init__(self, code: str) -> None:
        self._content = content = _cached(code)
        _, self._is_backwards, count = np.frombuffer(content, "<u4", _HEADER_NUMBERS).tolist()
        self._starts = np.frombuffer(content, "<u4", count, _NUMBER_BYTES * _HEADER_NUMBERS)
        self._blocks = np.frombuffer(content, np.uint8)[_NUMBER_BYTES * (_HEADER_NUMBERS + count) :]

    def get(self, form: str, default: str | None = None) -> str | None:
        if self not in _in_use:
            self._take_turn()
        step, workspace = -1 if self._is_backwards else 1, np.empty((2, LONGEST), np.uint8)
        spelling = np.frombuffer(form.encode(errors="replace")[::step], np.uint8)
        size = find(self._blocks, self._starts, spelling, workspace)
        return default if size < 0 else workspace[1, :size].tobytes()[::step].decode()

    def get_dictionary(self, code: str) -> "LemmaList":
        return self

    def _take_turn(self) -> None:
        """Unmap the pages of the list that has been in use for longest, to make room for these.

        The system still caches them, but they no longer count as this process's memory.
        """
        oldest = _in_use[0]._content if len(_in_use) == _in_use.maxlen else None
        if isinstance(oldest, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            oldest.madvise(mmap.MADV_DONTNEED)
        _in_use.append(self)


def _cached(code: str) -> mmap.mmap | bytes:
    """Return a language's mapped file, or just its content if no cache folder can be written."""
    for folder in cache_folders():
        if mapped := _mapped(folder / _FOLDER / code):
            return mapped
    content = _unpacked(code)
    for folder in cache_folders():
        with suppress(OSError, InputError):
            with replacing(folder / _FOLDER / code) as staged:
                staged.write_bytes(content)
            return _mapped(folder / _FOLDER / code) or content
    return content


def _mapped(path: Path) -> mmap.mmap | None:
    """Map a file, unless it is missing or damaged."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        stated, checksum = int.from_bytes(file.read(_NUMBER_BYTES), "little"), 0
        for piece in iter(partial(file.read, 2**18), b""):
            checksum = zlib.crc32(piece, checksum)
        if checksum and checksum == stated:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return None


def _unpacked(code: str) -> bytes:
    stream = dictionary_factory._read_decompressed(code)
    is_backwards, count, first = frontcode._read_header(stream)
    starts = np.empty(-(-count // BLOCK_RECORDS) + 1, "<u4")
    # This is room for the longest records, of which only the part that is used takes memory.
    blocks = np.empty(len(stream) + 3 * LONGEST * len(starts), np.uint8)
    records, workspace = np.frombuffer(stream, np.uint8)[first:], np.empty((2, LONGEST), np.uint8)
    size = cut_into_blocks(records, workspace, blocks, starts)
    parts = np.array([is_backwards, len(starts)], "<u4").data, starts.data, blocks[:size].data
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([checksum.to_bytes(_NUMBER_BYTES, "little"), *parts])
