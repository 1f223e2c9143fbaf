"""Files of formats 2 and 3 open, and give what they gave when they were written.

`version_2` was written by commit b96aef8, and `version_3` by commit 6e6833c.
"""

import json
import shutil
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_lbag import to_conllu

from . import uses

HERE = Path(__file__).parent
PIPELINES = "version_2/subwords", "version_3/subwords", "version_3/extended"


def expected(path, kind):
    return json.loads((HERE / path).with_name("expected.json").read_bytes())[kind][Path(path).name]


@pytest.mark.parametrize("path", PIPELINES)
def test_a_pipeline_writes_the_same_conllu_also_once_saved_again(path, tmp_path):
    (nlp := spacy.load(HERE / path)).to_disk(tmp_path)
    for each in nlp, spacy.load(tmp_path):
        assert to_conllu(each(uses.TEXT)) == expected(path, "pipelines")


def test_a_pipeline_gains_no_later_rules_by_being_saved_again():
    nlp = spacy.load(HERE / "version_3/extended")
    tokenizer = nlp.from_bytes(nlp.to_bytes()).tokenizer
    assert not nlp.get_pipe("senter").classifier.has_typing_rules
    assert not tokenizer.splitter.has_typing_rules
    expanders = [tokenizer.expanders[language] for language in tokenizer.expanders.languages]
    assert expanders and not any(expander.asks_dictionary for expander in expanders)
    assert not tokenizer.identifier.has_phrase_rules


@pytest.mark.parametrize("path", PIPELINES)
def test_an_encoder_gives_the_same_states(path):
    assert uses.encoder_output(HERE / path) == pytest.approx(expected(path, "encoders"), abs=1e-4)


def test_parsed_docs_keep_their_words_and_languages():
    docs = DocBin(store_user_data=True).from_disk(HERE / "version_3/parsed.spacy")
    (doc,) = docs.get_docs(spacy.blank("xx").vocab)
    assert to_conllu(doc) == expected("version_3/extended", "pipelines")


@pytest.mark.parametrize("name", uses.STOPPED_JOBS)
def test_a_stopped_job_ends_with_the_same_weights(name, tmp_path):
    folder = shutil.copytree(HERE / "version_3", tmp_path / "release")
    recorded = expected(f"version_3/{name}", "stopped")
    with uses.counting_steps() as steps:
        line = f"{uses.STOPPED_JOBS[name][0]} --output {name} --resume"
        assert uses.command(line, folder)[0] == 0
    assert len(steps) == recorded["steps"]
    assert uses.encoder_output(folder / name) == pytest.approx(recorded["states"], abs=0.02)
