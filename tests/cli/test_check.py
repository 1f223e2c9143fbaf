import pytest

from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.errors import InputError

from ..conftest import run
from ..helpers import invoke
from ..toy import conllu

SOUND = conllu("1 a X 2 rare", "2 b X 0 root", "3 c X 1 dep") + 3 * conllu(
    "1 d X 0 root", "2 e X 1 dep"
)
FAULTY = (
    conllu("# sent_id = nine", "1\ta\t_\tX\t_\t_\t0\troot\t_")
    + conllu("# sent_id = loop", "1 a X 2 dep", "2 b X 1 dep", "3 c X 0 root")
    + conllu("1 a X 99 dep")
    + conllu("# sent_id = twice", "1 a X 0 root", "2 b X 0 root")
    + SOUND
)
FAULTS = [
    "bad:2: expected 10 columns, found 9 (sentence nine)",
    "bad:5: the heads form a cycle: 1 'a' -> 2 'b' -> 1 'a' (sentence loop)",
    "bad:9: head 99 is outside the sentence, which has 1 words (sentence 3)",
    "bad:13: two roots: words 1 'a' and 2 'b' both have head 0 (sentence twice)",
]


def test_check_lists_every_fault_and_then_describes_the_files(write, tmp_path):
    write(FAULTY, "bad"), write(SOUND, "good"), write("a\tX\nb\tO\n\nc\tO\nd\tY\ne\tO\n", "ner")
    result = run("check", "bad", "good", "ner", "missing", cwd=tmp_path, check=False)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[:4] == FAULTS
    assert [line.split(" ")[0] for line in lines[4:7]] == ["ner:1:", "ner:5:", "missing:1:"]
    assert {
        "Sentences 4, of which 2 repeats",
        "Crossing arcs 2, in 1 sentences (25.0%)",
        "Rare relations rare (1× at line 1)",
        "4 sentences are also in bad, the first at line 1",
    } <= set(lines)
    assert (result.returncode, result.stderr) == (1, "Faults found: 7\n")
    assert run("check", "good", cwd=tmp_path).returncode == 0


def test_train_lists_the_faults_of_all_its_files(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(FAULTY, "bad")
    with pytest.raises(InputError) as caught:
        invoke("train", "--train", "bad", "--dev", "bad", "--output", "model")
    assert str(caught.value).splitlines() == FAULTS * 2


def test_skipping_is_counted(write, data, tmp_path, caplog):
    bad, skipped = write(FAULTY, "bad"), "skipped the sentences of these 4 faults, and kept 4"
    invoke("convert", bad, tmp_path / "out.spacy", "--skip-invalid")
    assert len(read_annotated(tmp_path / "out.spacy")) == 4
    files = "--train", bad, "--dev", tmp_path / "out.spacy", "--output", tmp_path / "model"
    invoke("train", *files, "--skip-invalid", "--steps", 1, "--config", data / "tiny.cfg")
    assert caplog.text.count(skipped) == 2 and "4 sentences are also in" in caplog.text
    with pytest.raises(InputError, match="cannot read"):
        invoke("train", *files, "--skip-invalid", "--train", tmp_path / "missing")


def test_evaluate_takes_a_doc_bin(data, tmp_path, capsys):
    for name in "dev.conllu", "dev.iob2":
        invoke("convert", data / name, tmp_path / "dev.spacy")
        invoke("evaluate", tmp_path / "dev.spacy", data / name)
    scores = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["LAS", "100.00"] in scores and ["F1", "100.00"] in scores
