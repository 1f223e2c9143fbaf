"""A treebank's lemmas, in a compact table and in its stored form."""

import json
import os
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

import numpy as np

from .characters import lowered


class LemmaTable(Mapping[str, str]):
    """The lemma of each entry, which is a form, a UPOS, an XPOS and features, joined by tabs.

    It keeps a few long arrays in place of many strings, and so takes a quarter of a dictionary's
    memory. A service may hold one for each of 70 languages.
    """

    def __init__(self, lemmas: Mapping[str, str]) -> None:
        entries = [entry.split("\t", 1) for entry in lemmas]
        numbers = {tags: at for at, tags in enumerate(dict.fromkeys(tags for _, tags in entries))}
        self._tags = [*numbers]
        self._tag_numbers = array("I", (numbers[tags] for _, tags in entries))
        self._forms, self._lemmas = _Strings(form for form, _ in entries), _Strings(lemmas.values())
        self._by_entry, self._by_lemma = _Index(lemmas), _Index(lemmas.values())
        self._by_form = _Index(lowered(form) for form, _ in entries)
        self._upos = [tags.partition("\t")[0] for tags in self._tags]

    def __reduce__(self) -> tuple:
        """Pickle the entries, because the indices hold hashes that differ in another process."""
        return type(self), (dict(self),)

    def __len__(self) -> int:
        return len(self._tag_numbers)

    def __iter__(self) -> Iterator[str]:
        for row, number in enumerate(self._tag_numbers):
            yield f"{self._forms[row]}\t{self._tags[number]}"

    def __getitem__(self, entry: str) -> str:
        if rows := self._by_entry.rows(entry):
            return self._lemmas[rows[0]]
        raise KeyError(entry)

    def lemmas_of(self, lower_case_form: str) -> list[str]:
        """Return the lemma of each entry that has this form, in any case."""
        return [self._lemmas[row] for row in self._by_form.rows(lower_case_form)]

    def has_form(self, lower_case_form: str) -> bool:
        return bool(self._by_form.rows(lower_case_form))

    def tags_of(self, lemma: str) -> list[str]:
        """Return the UPOS of each entry that has this lemma."""
        return [self._upos[self._tag_numbers[row]] for row in self._by_lemma.rows(lemma)]


class _Strings:
    """A list of strings, as one text."""

    def __init__(self, strings: Iterable[str]) -> None:
        strings = [*strings]
        self._text, self._edges = "".join(strings), array("I", [0, *accumulate(map(len, strings))])

    def __getitem__(self, row: int) -> str:
        return self._text[self._edges[row] : self._edges[row + 1]]


class _Index:
    """The rows in which each string stands, found by its 64-bit hash."""

    def __init__(self, strings: Iterable[str]) -> None:
        hashes = np.fromiter(map(hash, strings), np.int64)
        order = hashes.argsort(kind="stable")
        self._hashes, self._rows = array("q", hashes[order].tobytes()), array("I", order.tolist())

    def rows(self, string: str) -> array:
        first = bisect_left(self._hashes, code := hash(string))
        return self._rows[first : bisect_right(self._hashes, code, first)]


def pack_table(lemmas: Mapping[str, str]) -> np.ndarray:
    """Return the table as JSON, by columns.

    A lemma is stored as the number of characters to trim from its form, and the ending to add.
    """
    tags: dict[str, int] = {}
    forms, numbers, trims, endings = [], [], [], []
    for key, lemma in lemmas.items():
        form, _, joined_tags = key.partition("\t")
        shared = len(os.path.commonprefix([form, lemma]))
        forms.append(form)
        numbers.append(tags.setdefault(joined_tags, len(tags)))
        trims.append(len(form) - shared)
        endings.append(lemma[shared:])
    text = json.dumps(
        [[*tags], forms, numbers, trims, endings], ensure_ascii=False, separators=(",", ":")
    )
    return np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)


def unpack_table(entries: np.ndarray) -> dict[str, str]:
    """Return the lemma of each entry, from the array in which the table is stored."""
    tags, *columns = json.loads(entries.tobytes().decode("utf-8", "surrogatepass"))
    return {
        f"{form}\t{tags[number]}": form[: len(form) - trim] + ending
        for form, number, trim, ending in zip(*columns, strict=True)
    }
