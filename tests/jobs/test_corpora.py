"""Several treebanks and NER files in one pipeline."""

import pytest

from spacy_lbag.corpus.reading import Reading
from spacy_lbag.jobs.train.data import load_training_data
from spacy_lbag.jobs.train.supervision import arrange_corpora
from spacy_lbag.text.caching import ByLanguage
from spacy_lbag.text.multiwords import Expander

from .. import toy


@pytest.fixture
def corpora_of(data, write):
    def arranged(files):
        paths = [write(content, name) for name, content in files.items()]
        dev = {data / f"dev{path.suffix}" for path in paths}
        return arrange_corpora(
            load_training_data(paths, sorted(dev), Reading()), ByLanguage(Expander)
        )

    return arranged


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        (["en_a", "fi_b", "en_c"], [20, 10]),
        (["en_a", "en_b", "mine"], [30]),
        (["old_a", "new_b", "more"], [30]),
    ],
)
def test_treebanks_take_turns_if_their_names_show_several_languages(corpora_of, names, sizes):
    corpora = corpora_of({f"{name}.conllu": toy.treebank(10) for name in names})
    assert list(map(len, corpora)) == sizes


def test_entities_on_the_treebanks_own_text_join_its_words(corpora_of):
    (corpus,) = corpora_of({"a.conllu": toy.treebank(20), "a.iob2": toy.entity_file(23)})
    tags = [[word.entity for word in each.words] for each in corpus]
    assert tags == [[word.entity for word in each.words] for each in toy.sentences(23)]
    assert [each.words[0].head is not None for each in corpus] == [True] * 20 + [False] * 3


def test_entities_on_a_small_part_of_it_keep_their_own_turns(corpora_of):
    treebank, entities = corpora_of({"a.conllu": toy.treebank(20), "a.iob2": toy.entity_file(5)})
    assert len(entities) == 5
    assert not any(word.entity for each in treebank for word in each.words)


def test_shared_text_draws_a_warning_only_where_it_repeats_or_leaks(write, caplog):
    trees, entities = write(toy.treebank(9), "a.conllu"), write(toy.entity_file(9), "a.iob2")
    other = write(toy.treebank(9, 1), "b.conllu")
    load_training_data([trees, entities], [], Reading())
    assert "also in" not in caplog.text
    load_training_data([other, entities], [trees], Reading())
    assert f"sentences are also in {entities}" in caplog.text
