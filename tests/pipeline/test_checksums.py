"""A changed or missing part of a stored pipeline is named."""

import shutil
from pathlib import Path

import pytest
import spacy

from spacy_lbag import InputError

RELEASED = Path(__file__).parents[1] / "released/version_1/full"


@pytest.fixture(scope="module")
def nlp():
    return spacy.load(RELEASED)


def parts_of(nlp, folder):
    """Map each file that we write to the object that loads it."""
    parts = {folder / "tokenizer": (nlp.tokenizer, folder / "tokenizer")}
    for name, pipe in nlp.pipeline:
        parts |= dict.fromkeys((folder / name).iterdir(), (pipe, folder / name))
    return parts


def damaged(content):
    for place in {0, 5, 20, *(len(content) * eighth // 8 for eighth in range(8))}:
        if place < len(content):
            yield content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]
    yield from (content[: len(content) // 2], b"")


def test_every_changed_or_missing_file_is_named(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    parts = parts_of(nlp, tmp_path)
    assert tmp_path / "fine_tagger/cfg.sha256" in parts
    for path, (owner, source) in parts.items():
        sound = path.read_bytes()
        for content in damaged(sound):
            path.write_bytes(content)
            with pytest.raises(InputError, match="damaged") as error:
                owner.from_disk(source, exclude=["vocab"])
            assert error.value.path == path.with_suffix("")
        path.unlink()
        with pytest.raises(InputError, match="missing") as error:
            owner.from_disk(source, exclude=["vocab"])
        assert error.value.path == path
        path.write_bytes(sound)
    assert (
        spacy.load(tmp_path)("The cat sees Rome.").to_json() == nlp("The cat sees Rome.").to_json()
    )


def test_changed_bytes_are_named(nlp):
    for name, owner in ("tokenizer", nlp.tokenizer), *nlp.pipeline:
        for content in damaged(owner.to_bytes(exclude=["vocab"])):
            with pytest.raises(InputError, match=f"{name} is damaged"):
                owner.from_bytes(content, exclude=["vocab"])


@pytest.mark.parametrize("part", ["fine_tagger/cfg", "parser/model", "senter/model", "tokenizer"])
def test_a_missing_part_is_named_in_a_pipeline_without_checksums(tmp_path, part):
    folder = shutil.copytree(RELEASED, tmp_path / "model")
    (folder / part).unlink()
    with pytest.raises(InputError, match="missing") as error:
        spacy.load(folder)
    assert error.value.path == folder / part
