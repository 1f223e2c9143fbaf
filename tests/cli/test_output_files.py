"""What the commands write, and what they refuse to write over."""

import json
import lzma
import re
import shutil
import unicodedata

import pytest
import spacy
from filelock import FileLock

from spacy_lbag import to_conllu
from spacy_lbag.errors import InputError
from spacy_lbag.storage.files import replacing, write_bytes

from ..helpers import invoke
from ..toy import conllu

TREES = conllu("1 Anna X 2 dep", "2 sees X 0 root") + conllu("1 Omar X 0 root")
ESCAPES = {"s": " ", "t": "\t", "n": "\n"}


@pytest.fixture
def annotate(full_path, capsys):
    def run(*arguments):
        invoke("annotate", full_path, *arguments)
        return capsys.readouterr().out

    return run


def texts(output):
    return re.findall(r"^# text = (.*)$", output, re.MULTILINE)


def rebuilt(output):
    def spaces(code):
        return re.sub(r"\\(u....|.)", lambda m: ESCAPES.get(m[1]) or chr(int(m[1][1:], 16)), code)

    text, inside = "", 0
    for cells in (line.split("\t") for line in output.split("\n") if line[:1].isdigit()):
        first, _, last = cells[0].partition("-")
        if not inside:
            notes = dict(note.partition("=")[::2] for note in cells[9].split("|"))
            after = "" if "SpaceAfter" in notes else notes.get("SpacesAfter", " ")
            text += spaces(notes.get("SpacesBefore", "")) + cells[1] + spaces(after)
        inside = int(last) - int(first) + 1 if last else max(0, inside - 1)
    return text


@pytest.mark.parametrize("layout", ["paragraphs", "sentences", "wrapped"])
def test_the_text_can_be_rebuilt(annotate, write, layout):
    text = (
        "\n  Anna sees  the dog del\triver. The cat\u00a0likes Rome. \nOmar finds Oslo.\n\n\nHi\n"
    )
    output = annotate(write(text, "a.txt"), "--format", layout)
    assert rebuilt(output) == text
    assert output.count("# newpar\n") == (3 if layout == "paragraphs" else 2)
    assert len(texts(output)) == (3 if layout == "sentences" else 4)


def test_given_tokens_stay(annotate, write):
    output = annotate(write("Anna sees a.b , c . Hi\n"), "--format", "tokens")
    assert re.findall(r"^\d\t(\S+)", output, re.MULTILINE) == "Anna sees a.b , c . Hi".split()  # noqa: SIM905
    with pytest.raises(InputError, match="file:2: a sentence may have 2,000 words"):
        annotate(write("Hi\n" + "a, " * 1500), "--format", "sentences")


def test_docs_become_the_conllu_that_the_command_writes(full, annotate, write):
    items = ["Anna Lee sees the dog à river.\n\nThe cat likes Rome.", " ", "Omar  finds Oslo."]
    path = write("".join(json.dumps({"text": each}) + "\n" for each in items), "a.jsonl")
    assert to_conllu(full.pipe(items)) == annotate(path)
    assert "NER=B-PER" in to_conllu(full(items[0])) and to_conllu([]) == ""
    assert texts(to_conllu(spacy.blank("en")("Hi there."))) == ["Hi there."]


def test_the_output_is_nfc_and_says_so(annotate, write, caplog):
    output = annotate(write(unicodedata.normalize("NFD", "Anna sees café.\n")))
    assert texts(output) == ["Anna sees café."] and "NFC" in caplog.text


def test_old_enhanced_arcs_go_with_the_old_tree(annotate, write, caplog):
    path = write("1\tAnna\t_\t_\t_\t_\t0\troot\t0:root\t_\n1.1\tx\t_\t_\t_\t_\t_\t_\t1:conj\t_\n\n")
    assert ":" not in annotate(path) and "DEPS of 1 sentences" in caplog.text
    for arguments in ["--keep"], ["--columns", "lemma"]:
        assert re.findall(r"\d:\w+", annotate(path, *arguments)) == ["0:root", "1:conj"]


@pytest.mark.parametrize("more", [[], ["--least-sure", 1]])
def test_named_columns_keep_their_places(annotate, write, more):
    header = "# global.columns = ID FORM OWN:X HEAD DEPREL\n"
    output = annotate(write(header + "1\tAnna\t*\t_\t_\n\n", "a.conllup"), *more)
    assert output.startswith(header) and output.endswith("1\tAnna\t*\t0\troot\n\n")
    output = annotate(write("token,tag\nAnna,O\nLee,O\nsees,O\n", "a.csv"), *more)
    assert output.startswith("token\ttag\nAnna\tB-PER\n")


@pytest.mark.parametrize("more", [[], ["--least-sure", 1], ["--keep", "--least-sure", 1]])
def test_the_input_is_not_destroyed(annotate, write, tmp_path, more):
    path = write(TREES, "gold.conllu")
    (link := tmp_path / "link.conllu").symlink_to(path)
    with pytest.raises(InputError, match="would replace the input"):
        annotate(path, "--output", link, *more)
    assert path.read_text() == TREES
    annotate(path, "--output", path, "--keep")
    assert "Anna\tAnna\tX" in path.read_text()


def test_a_suffix_is_honoured_or_refused(annotate, write, tmp_path):
    path = write(TREES, "a.conllu")
    annotate(path, "--output", tmp_path / "b.conllu.xz")
    assert lzma.decompress((tmp_path / "b.conllu.xz").read_bytes()).decode() == annotate(path)
    for name in "b.spacy", "b.json", "b.csv", "b.iob2.gz", "b.html", "b.zip":
        with pytest.raises(InputError, match="the output is CoNLL-U"):
            annotate(path, "--output", tmp_path / name)


def test_too_many_trees_are_refused(annotate, write):
    with pytest.raises(InputError, match="--nbest may be at most 10,000"):
        annotate(write("Hi there"), "--nbest", 10**9)
    assert len(texts(annotate(write("Hi there"), "--nbest", 10_000))) == 2


def test_a_report_spares_the_users_json(write, tmp_path):
    path, figures = write(TREES), write('{"mine": 1}', "errors.json")
    arguments = "analyze", path, path, "--output", tmp_path / "errors.html"
    with pytest.raises(InputError, match=r"errors\.json: the report's figures would replace"):
        invoke(*arguments)
    figures.unlink()
    invoke(*arguments), invoke(*arguments)


def test_pretraining_spares_the_users_log(data, write, tmp_path):
    log = write('{"mine": 1}\n', "log.jsonl")
    with pytest.raises(InputError, match="would replace this file"):
        invoke("pretrain", "--raw", data / "raw.txt", "--steps", 1, "--output", tmp_path)
    assert log.read_text() == '{"mine": 1}\n'


def test_a_replaced_file_stays_private(write):
    (path := write("old")).chmod(0o600)
    with replacing(path) as staged:
        assert staged.stat().st_mode & 0o777 == 0o600
        staged.write_text("new")
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o600, "new")


def test_what_a_killed_save_left_is_cleared(write, tmp_path):
    dead, alive = write("half", ".a.999999999.new"), write("half", ".a.1.new")
    write_bytes(tmp_path / "a", b"whole")
    assert not dead.exists() and alive.exists()
    (tmp_path / ".model.999999999.old").mkdir()
    with pytest.raises(KeyError), replacing(tmp_path / "model", is_folder=True):
        raise KeyError
    assert (tmp_path / "model").is_dir()


def test_a_second_run_on_one_output_is_told_so(data, tmp_path):
    (folder := tmp_path / "model.checkpoints").mkdir()
    with FileLock(folder / ".lock"), pytest.raises(InputError, match="another run is writing"):
        invoke("train", "--train", data / "train.conllu", "--output", tmp_path / "model")


@pytest.mark.parametrize("name", ["encoder", "parser", "morphologizer"])
def test_damaged_weights_do_not_load(full_path, tmp_path, name):
    path = shutil.copytree(full_path, tmp_path / "model") / name / "model"
    content = path.read_bytes()
    path.write_bytes(content[:-700] + bytes(300) + content[-400:])
    with pytest.raises(InputError, match=f"{name}/model: these weights are damaged"):
        spacy.load(tmp_path / "model")
