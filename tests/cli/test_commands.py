import gzip
import json

import pytest
import spacy

from spacy_lbag.errors import InputError

from ..conftest import run
from ..helpers import invoke
from ..toy import conllu

pytestmark = pytest.mark.slow


def test_from_raw_text_to_scores(data, tmp_path):
    (tmp_path / "raw.gz").write_bytes(gzip.compress((data / "raw.txt").read_bytes()))
    tiny = "--config", data / "tiny.cfg", "--set", "lbag.pretraining.batch_words=400"
    result = run(
        "pretrain", "--raw", "raw.gz", "--output", "pre", "--steps", 10, *tiny, cwd=tmp_path
    )
    assert "encoder.safetensors" in result.stdout and "100%" in result.stderr

    files = "--train", data / "train.conllu", "--dev", data / "dev.conllu"
    result = run(
        "train", *files, "--encoder", "pre", "--output", "model", "--steps", 80, cwd=tmp_path
    )
    assert "LAS" in result.stdout and "Fine-tuning" in result.stderr

    predicted = run("annotate", "model", data / "dev.conllu", cwd=tmp_path).stdout
    (tmp_path / "predicted").write_text(predicted, "utf-8")
    scores = json.loads(
        run("evaluate", data / "dev.conllu", "predicted", "--json", cwd=tmp_path).stdout
    )
    assert list(scores) == [
        *("tokens", "words", "sentences", "upos", "xpos", "ufeats", "lemmas"),
        *("uas", "las", "clas", "mlas", "blex", "ucm", "lcm", "protocol"),
    ]
    assert scores["las"] > 95
    assert spacy.load(tmp_path / "model").meta["performance"]["dep_las"] == pytest.approx(
        scores["las"] / 100
    )


def test_train_scores_only_what_the_pipeline_predicts(data, tmp_path):
    said = run("train", "--train", data / "train.full", "--dev", data / "dev.full",
        "--config", data / "tiny.cfg", "--set", 'nlp.pipeline=["encoder","tagger"]',
        "--steps", 5, "--output", tmp_path / "model").stdout  # fmt: skip
    assert "UPOS" in said and "Lemmas" not in said and "LAS" not in said


def test_bad_input_exits_with_its_place_and_no_traceback(write, tmp_path):
    path = write(conllu("1 a X 0 root") + conllu("1 a X 2 dep", "2 b X 1 dep"), "bad.conllu")
    result = run("train", "--train", path, "--output", tmp_path / "model", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert (
        result.stderr == f"{path}:3: the heads form a cycle: 1 'a' -> 2 'b' -> 1 'a' (sentence 2)\n"
    )
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dev missing", "missing:1: cannot read the file"),
        ("--raw missing", "missing:1: cannot read the file"),
        ("--dev dev.iob2", "dev.iob2:1: this is a NER file"),
        ("--train raw.txt", "raw.txt:1: expected CoNLL-U"),
        ("--encoder missing", "missing: cannot read the encoder"),
        ("--encoder raw.txt", "raw.txt: this is no spacy-lbag encoder"),
        ("--set initialize.init_tok2vec=missing", "missing: cannot read the encoder"),
        ("--set paths.init_tok2vec=missing", "missing: cannot read the encoder"),
        ("--config base --encoder conllu", "width = 32, but the config says 512"),
        ("--config missing.cfg", "missing.cfg:1: cannot read the file"),
        ("--config bas", "bas: this is no file, and none of adaptation, base, "),
        ("--config raw.txt", "raw.txt.*bad config"),
        ("--set lbag.rate=1", "no setting lbag.rate"),
        ("--set lbag.fine_tuning.dropout=high", "lbag.fine_tuning.dropout"),
        ("--set components.encoder.model.width=30", "multiple of heads"),
        ("--steps 1 --minutes 1", "not both"),
        ("--minutes 0", "greater than 0"),
        ("--output .", "would replace the input train.conllu"),
        ("--output raw.txt/model", "cannot write here"),
    ],
)
def test_train_refuses_before_it_starts(
    data, parser_path, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(data)
    with pytest.raises(InputError, match=message):
        invoke(
            "train", "--train", "train.conllu", "--output", tmp_path / "model", *arguments.split()
        )
    assert not any(tmp_path.iterdir())


def test_text_becomes_conllu(parser_path, write, capsys):
    invoke("annotate", parser_path, write("The cat sees\tRome del hill.\n\nHi.\n"))
    first, second, _ = capsys.readouterr().out.split("\n\n")
    assert first.splitlines()[2] == "# text = The cat sees Rome del hill."
    rows = [line.split("\t") for line in first.splitlines()[3:]]
    assert [row[0] for row in rows] == ["1", "2", "3", "4", "5-6", "5", "6", "7", "8"]
    assert [row[6] for row in rows] == ["2", "3", "0", "3", "_", "7", "7", "3", "3"]
    assert (rows[2][7], rows[7][9]) == ("root", "SpaceAfter=No")
    assert second.startswith("# newpar\n# sent_id = 2\n# text = Hi.\n")


def test_annotation_ignores_and_replaces_the_given_trees(parser_path, write, capsys):
    def content(*columns):
        words = zip(["1 The", "2 cat", "3 sees", "4 Rome", "5 ."], columns, strict=True)
        return conllu("# translation = kept", *(f"{word} {rest}" for word, rest in words))

    invoke("annotate", parser_path, write(content(*["X 0 root"] * 5)))
    expected = content("DET 2 det", "NOUN 3 nsubj", "VERB 0 root", "PROPN 3 obj", "PUNCT 3 punct")
    assert capsys.readouterr().out == expected


def test_a_ner_file_comes_back_with_predicted_tags(ner_path, data, write, tmp_path):
    gold = (data / "dev.iob2").read_text("utf-8")
    blanked = gold.replace("B-PER", "O").replace("I-PER", "O")
    invoke("annotate", ner_path, write(blanked), "--output", tmp_path / "out")
    assert (tmp_path / "out").read_text("utf-8") == gold
