"""What `annotate` offers for correction, and what `train` claims afterwards."""

import re

import pytest
import spacy

from spacy_lbag import AnnotationOptions, JobOptions, annotate, train
from spacy_lbag.corpus.sentence import Sentence, Word
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.annotate.options import STANDARD_COLUMNS
from spacy_lbag.jobs.fingerprints import Fingerprints

from ..helpers import LAYOUTS, invoke, marked


def offered(nlp, path, count):
    return "".join(annotate(nlp, path, AnnotationOptions(least_sure=count)))


def texts(output):
    return re.findall(r"^# text = (.*)$", output, re.MULTILINE)


@pytest.mark.parametrize("is_adapted", [True, False])
def test_a_round_of_correction(data, full, full_path, write, tmp_path, capsys, caplog, is_adapted):
    text = write(2 * "".join(f"Anna sees the dog{at}.\n" for at in range(30)), "text.txt")
    first = write(offered(full, text, 20), "round1.conllu")
    start = ("--encoder", full_path, "--extend") if is_adapted else ("--config", data / "tiny.cfg")
    invoke("train", "--train", first, *start, "--steps", 1, "--output", tmp_path / "model")
    nlp, said = spacy.load(tmp_path / "model"), capsys.readouterr().out
    assert nlp.meta["performance"] == {}
    assert "too few for a score" in said and "LAS" not in said
    earlier, later = texts(first.read_text("utf-8")), texts(offered(nlp, text, 20))
    assert len(set(earlier)) == 20 and len(later) == 10 and not set(earlier) & set(later)
    assert "passed over 20 of 30 sentences" in caplog.text


def test_a_corrected_sentence_is_known_inside_a_longer_one():
    (seen := Fingerprints()).add(
        [Sentence([*map(Word, ["Seven", "came", "early", "."])])], "entities"
    )
    longer = "Sevencameearly.Thenalltheotherscameaswell."
    assert seen.has_corrected(longer, ["treebank", "entities"])
    assert not seen.has_corrected(longer, ["treebank"])


def test_dev_data_without_entities_give_no_entity_score(data, write, tmp_path):
    options, dev = JobOptions(config=data / "tiny.cfg", steps=1), write("the\tO\n\n" * 40, "a.iob2")
    result = train([data / "train.iob2"], tmp_path / "model", options, dev=dev)
    assert result.scores == {}
    assert spacy.load(tmp_path / "model").meta["performance"] == {}


@pytest.mark.parametrize("least_sure", [None, 1])
@pytest.mark.parametrize("name", LAYOUTS)
def test_the_comment_on_entity_types_outlives_annotation(ner, write, name, least_sure):
    pieces = annotate(ner, write(LAYOUTS[name], name), AnnotationOptions(least_sure=least_sure))
    sentences = marked(write("".join(pieces), "output.conll"))
    assert [types for _, types in sentences] == [{"PER", "LOC"}] * (least_sure or 2)


def test_equal_columns_give_equal_options():
    for columns in (*STANDARD_COLUMNS,), list(STANDARD_COLUMNS), set(STANDARD_COLUMNS):
        assert AnnotationOptions(columns=columns) == AnnotationOptions()
    assert {"deps", "inner"} < set(AnnotationOptions().columns)


def test_swapped_lemmas_are_refused_unless_a_header_names_them(
    data, full_path, write, tmp_path, capsys
):
    rows, text = "see\tsees\nlike\tlikes\nzorb\tcat\n", write("The cat sees Rome.\n", "a.txt")
    for command in (
        ("annotate", full_path, text),
        ("train", "--train", data / "train.full", "--steps", 1, "--output", tmp_path / "model"),
    ):
        with pytest.raises(InputError, match=r"a\.tsv:1: the columns seem to be swapped"):
            invoke(*command, "--lemmas", write(rows, "a.tsv"))
    invoke("annotate", full_path, text, "--lemmas", write("lemma\tform\n" + rows, "a.tsv"))
    assert "\tcat\tzorb\t" in capsys.readouterr().out
