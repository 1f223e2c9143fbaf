"""Runs that would mislead in silence."""

import re

import pytest
import spacy

from spacy_lbag.errors import InputError

from ..conftest import ROOT, run
from ..helpers import invoke

pytestmark = pytest.mark.slow


def test_a_starved_run_and_a_small_dev_set_are_named(data, tmp_path, caplog, capsys):
    tiny = "--config", data / "tiny.cfg", "--output", tmp_path / "model"
    invoke("train", "--train", data / "train.conllu", "--steps", 2, *tiny)
    assert "TOO SHORT A RUN TO LEARN. Fine-tuning ended after step 2" in caplog.text
    assert "TOO SHORT" in spacy.load(tmp_path / "model").meta["warning"]
    output = capsys.readouterr().out
    assert float(re.search(r"UAS +[\d.]+ ± ([\d.]+)", output)[1]) > 1
    assert "over the 12 dev sentences. So few" in output


def test_a_sound_run_has_no_warning(parser):
    assert "warning" not in parser.meta


def test_too_many_entity_types_are_refused_at_once(write, tmp_path):
    path = write("".join(f"a\tO\nb\tB-T{number}\n\n" for number in range(1000)))
    with pytest.raises(InputError, match=r"file:902: .* more than 300 entity types"):
        invoke("train", "--train", path, "--output", tmp_path / "model")


def test_no_tagger_runs_without_its_encoder(full):
    for name in "fine_tagger", "morphologizer":
        with full.select_pipes(enable=[name]), pytest.raises(ValueError, match="must be enabled"):
            full("Anna sees Rome.")


def test_spacy_evaluate_scores_tokens_and_refuses_an_empty_corpus(full):
    example = spacy.training.Example(full.make_doc("Anna sees Rome."), full("Anna sees Rome."))
    assert full.evaluate([example])["token_acc"] == 1
    with pytest.raises(InputError, match=r"all but \.spacy files"):
        full.evaluate([])


@pytest.mark.parametrize(
    ("command", "more", "expected"),
    [("model", ["parser"], "model looks good"), ("data", [], "Crossing arcs")],
)
def test_spacy_debug(data, command, more, expected):
    paths = "--paths.train", data / "train.conllu", "--paths.dev", data / "dev.conllu"
    arguments = "debug", command, ROOT / "spacy_lbag/configs/parser.cfg", *more, *paths
    assert expected in run(*arguments, module="spacy", check=False).stdout
