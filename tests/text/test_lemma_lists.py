import pickle
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simplemma.strategies.dictionaries import DefaultDictionaryFactory

from spacy_lbag.text import lemma_lists
from spacy_lbag.text.lemma_lists import LemmaList
from spacy_lbag.text.lemma_table import LemmaTable


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(lemma_lists, "cache_folders", lambda: [tmp_path])
    return tmp_path


@pytest.mark.parametrize("code", ["cy", "hi", "id"])
def test_a_list_answers_as_simplemma_does(folder, code):
    theirs, ours = DefaultDictionaryFactory().get_dictionary(code), LemmaList(code)
    forms = [*theirs]
    forms = [*forms[:70], *forms[-70:], *random.Random(0).sample(forms, 2000)]
    forms += [form[:-1] for form in forms] + [f"{form}a" for form in forms]
    forms += ["", "\0", "\U0010ffff", "a" * 5000]
    assert [*map(ours.get, forms)] == [*map(theirs.get, forms)]


def test_a_list_of_words_that_are_spelt_backwards(folder):
    assert LemmaList("sw").get("wanasoma") == "soma"


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-9], lambda old: old[::-1]])
def test_a_damaged_file_is_unpacked_again(folder, damage):
    LemmaList("cy")
    (path,) = folder.glob("*/cy")
    path.write_bytes(damage(whole := path.read_bytes()))
    assert LemmaList("cy").get("cathod") == "cath" and path.read_bytes() == whole


def test_a_list_works_where_nothing_can_be_written(write, monkeypatch):
    monkeypatch.setattr(lemma_lists, "cache_folders", lambda: [write("no folder")])
    assert LemmaList("cy").get("cathod") == "cath"


words = st.text("aAbß", min_size=1, max_size=2)


@given(st.dictionaries(st.tuples(words, st.sampled_from(["NOUN", "VERB", ""])), words), words)
def test_a_table_answers_as_a_dictionary_would(entries, word):
    plain = {f"{form}\t{upos}\t\t": lemma for (form, upos), lemma in entries.items()}
    table = pickle.loads(pickle.dumps(LemmaTable(plain)))
    assert [*table.items()] == [*plain.items()] and table.get(word) is None
    lemmas = [lemma for (form, _), lemma in entries.items() if form.lower() == word]
    assert (table.lemmas_of(word), table.has_form(word)) == (lemmas, bool(lemmas))
    assert table.tags_of(word) == [upos for (_, upos), lemma in entries.items() if lemma == word]
