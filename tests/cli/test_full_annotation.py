import pytest
import spacy
from udtools.validator import Validator

from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train import train

from .. import toy
from ..conftest import ROOT
from ..helpers import invoke

pytestmark = pytest.mark.slow


def cells(text, *columns):
    rows = (line.split("\t") for line in text.splitlines() if line[:1].isdigit())
    return [[row[column] for column in columns] for row in rows]


def test_text_gives_conllu_that_the_ud_validator_accepts(full_path, write, tmp_path):
    text = (ROOT / "assets" / "sample" / "raw.txt").read_text("utf-8")[:8000]
    odd = "Hi.\n\nBye\tnow.  # _ | 10\xa0000 \u2028 à del\r\nDel à. =1 \x1c x\n"
    invoke("annotate", full_path, write(odd + text), "--confidence", "--output", tmp_path / "out")
    assert Validator(lang="ud", level=2).validate_files([str(tmp_path / "out")]).passed()


@pytest.mark.parametrize(("columns", "filled"), [("lemma,xpos,feats", [2, 4, 5]), ("feats", [5])])
def test_morphology_is_filled_in_as_asked(full_path, data, capsys, columns, filled):
    invoke("annotate", full_path, data / "dev.conllu", "--columns", columns)
    output, others = capsys.readouterr().out, set(range(10)) - set(filled)
    # spaCy's own tagger cannot reach the second word of `à`, which has no token.
    expected = toy.treebank(30, 1, morphology=True).replace("a\tDET\tDE", "a\tDET\t_")
    assert cells(output, *filled) == cells(expected, *filled)
    assert cells(output, *others) == cells(toy.treebank(30, 1), *others)


def test_given_morphology_is_kept_on_request_or_if_there_is_no_other(
    full_path, parser_path, write, capsys
):
    given = write("1\tThe\town\t_\tOWN\tOwn=1\t_\t_\t_\t_\n2\tsees\t_\t_\t_\t_\t_\t_\t_\t_\n")
    for model, options, lemma in (full_path, ["--keep"], "see"), (parser_path, [], "_"):
        invoke("annotate", model, given, *options)
        first, second = cells(capsys.readouterr().out, 2, 4, 5)
        assert (first, second[0]) == (["own", "OWN", "Own=1"], lemma)


def test_a_doc_bin_is_annotated_like_its_treebank(full_path, data, tmp_path, capsys):
    invoke("convert", data / "dev.full", tmp_path / "dev.spacy")
    outputs = []
    for path in data / "dev.full", tmp_path / "dev.spacy":
        capsys.readouterr()
        invoke("annotate", full_path, path)
        outputs.append(capsys.readouterr().out)
    assert cells(outputs[0], 0, 1, 2, 3, 5, 6, 7, 9) == cells(outputs[1], 0, 1, 2, 3, 5, 6, 7, 9)


def test_conll_x_keeps_both_of_its_tag_sets(data, write, tmp_path, capsys, caplog):
    rows = "1\tDogs\tdog\tN\tNNS\tpl\t2\tsu\t_\t_\n2\tbark\tbark\tV\tVBP\t_\t0\tROOT\t_\t_\n\n"
    path = write(rows * 10)
    train([path], tmp_path / "model", JobOptions(data / "tiny.cfg", steps=30, lang="qqq"))
    assert "10 words have features that are not Name=Value" in caplog.text
    invoke("annotate", tmp_path / "model", write("Dogs bark", "text"))
    assert cells(capsys.readouterr().out, 2, 3, 4) == [["dog", "N", "NNS"], ["bark", "V", "VBP"]]


@pytest.mark.parametrize("lang", ["ja", "zh", "ko", "th"])
def test_a_language_whose_own_tokenizer_needs_a_library_works_without(data, tmp_path, lang):
    train(
        [data / "dev.conllu"], tmp_path / "model", JobOptions(data / "tiny.cfg", steps=1, lang=lang)
    )
    nlp = spacy.load(tmp_path / "model")
    assert (nlp.lang, len(nlp("The cat sees Rome."))) == (lang, 5)
