"""A stored pipeline holds lists of words, but none of the user's sentences."""

import lzma
import re
from contextlib import suppress
from itertools import pairwise

import numpy as np

from spacy_lbag import JobOptions, train
from spacy_lbag.storage.versions import migrated
from spacy_lbag.text.exceptions import Exceptions

SECRETS = ["zorblatt hid quimby under vexley", "oddny told plonk about wrenna"]


def treebank(texts):
    rows = (
        "".join(
            f"{number}\t{form}\t{form}x\tNOUN\t_\t_\t{number - 1}\tdep\t_\t_\n"
            for number, form in enumerate(text.split(), 1)
        )
        for text in texts
    )
    return "\n".join(rows) + "\n"


def readable(folder):
    """All the bytes of a pipeline, with its compressed parts unpacked."""
    content = b"".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())
    for start in re.finditer(b"\xfd7zXZ", content):
        with suppress(lzma.LZMAError):
            content += lzma.LZMADecompressor().decompress(content[start.start() :])
    return content.decode("latin-1")


def test_no_file_has_a_sentences_words_in_their_order(data, write, tmp_path):
    files = [
        write(treebank(SECRETS * 3), "en_a.conllu"),
        write(treebank(["a b"] * 3), "it_a.conllu"),
    ]
    options = JobOptions(config=data / "tiny.cfg", steps=2)
    train(files, tmp_path / "first", options, dev=files[1])
    later = ["yarrow sold mungo to bexley"]
    options = JobOptions(encoder=tmp_path / "first", extend=True, steps=2)
    train([write(treebank(later * 3), "en_b.conllu")], tmp_path / "second", options, dev=files[1])
    stored = readable(tmp_path / "first") + readable(tmp_path / "second")
    for words in map(str.split, SECRETS + later):
        assert all(word in stored for word in words)
        in_order = [re.search(rf"{a}.{{0,30}}{b}", stored, re.DOTALL) for a, b in pairwise(words)]
        assert not all(in_order)


def test_corrected_sentence_ends_are_kept_without_their_words():
    forms, exceptions = ["Zorblatt", ".", "died"], Exceptions()
    exceptions.note(forms, np.array([1, 0, 1]), np.array([1, 0, 0]))
    assert "Zorblatt" not in repr(exceptions.starts)
    old = migrated("sentence splitter", 3, {"exceptions": {"Zorblatt\t.\tdied": True}})
    for each in exceptions, Exceptions(old["exceptions"]):
        each.apply(forms, scores := np.zeros(3))
        assert (scores > 0).tolist() == [False, False, True]
