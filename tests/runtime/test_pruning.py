"""Subword tokenizers with fewer pieces."""

import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, trainers

from spacy_lbag.errors import InputError
from spacy_lbag.runtime.pieces import SubwordTokenizer, Symbols, pruned_tokenizer

LETTERS = "abcdé水"
OPTIONS = {"vocab_size": 150, "special_tokens": ["?"], "show_progress": False}
KINDS = {
    "unigram": (models.Unigram, trainers.UnigramTrainer(unk_token="?", **OPTIONS)),
    "wordpiece": (lambda: models.WordPiece(unk_token="?"), trainers.WordPieceTrainer(**OPTIONS)),
    "bpe": (lambda: models.BPE(unk_token="?"), trainers.BpeTrainer(**OPTIONS)),
}
pytestmark = pytest.mark.parametrize("kind", KINDS)


@cache
def tokenizers_of(kind):
    """Return a whole tokenizer, a pruned one, its old ids, and the words that it was pruned for."""
    generator, (model, trainer) = random.Random(0), KINDS[kind]
    stems = ["".join(generator.choices(LETTERS, k=generator.randint(1, 4))) for _ in range(150)]
    words = ["".join(generator.choices(stems, k=2)) for _ in range(3000)]
    (whole := Tokenizer(model())).train_from_iterator(words, trainer)
    used = [piece for word in words[:3] for piece in whole.encode(word).ids]
    counts = np.bincount(used, minlength=whole.get_vocab_size())
    text, kept = pruned_tokenizer(whole.to_str(), counts, 40, [])
    return whole, Tokenizer.from_str(text), kept, words[:3]


def test_the_words_of_the_text_keep_their_pieces_and_rows(kind):
    whole, pruned, kept, words = tokenizers_of(kind)
    assert pruned.get_vocab_size() == len(kept) == 40 < whole.get_vocab_size()
    for word in words:
        assert [kept[row] for row in pruned.encode(word).ids] == whole.encode(word).ids


@given(word=st.text(LETTERS, min_size=1))
def test_it_spells_whatever_it_could(kind, word):
    pruned = tokenizers_of(kind)[1]
    assert "".join(map(pruned.id_to_token, pruned.encode(word).ids)).replace("##", "") == word


@given(word=st.text(st.characters(), max_size=200) | st.just("\ud800"))
def test_any_string_has_pieces(kind, word):
    (pieces,) = SubwordTokenizer(tokenizers_of(kind)[1], Symbols([], [], 0, 0, 0, 99)).tokenize(
        [word]
    )
    assert 0 < len(pieces) <= 16 and max(pieces) < 40


def test_too_few_rows_for_the_characters_are_refused(kind):
    with pytest.raises(InputError, match="lexicon_size must be at least"):
        pruned_tokenizer(tokenizers_of(kind)[0].to_str(), np.zeros(150), 3, [])
