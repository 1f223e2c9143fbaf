"""Our choice of pieces, against the `tokenizers` library's."""

from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from spacy_lbag.runtime.pieces import SubwordTokenizer, Symbols, subword_tokenizer_of

SYMBOLS = Symbols([0], [0], 0, 0, 0, 100)
PIECES = st.dictionaries(
    st.text("\u2581abc", min_size=1, max_size=3), st.integers(-9, -1), min_size=1
)


@given(PIECES, st.lists(st.text("abcA\xe9 <", max_size=9), min_size=1))
def test_it_cuts_as_the_library_does(pieces, forms):
    tokenizer = Tokenizer(models.Unigram([("<unk>", 0.0), *pieces.items()], 0))
    tokenizer.normalizer, tokenizer.pre_tokenizer = (
        normalizers.Lowercase(),
        pre_tokenizers.Metaspace(),
    )
    ours = subword_tokenizer_of(tokenizer.to_str(), SYMBOLS, [])
    assert type(ours) is not SubwordTokenizer
    assert ours.tokenize(forms) == SubwordTokenizer(tokenizer, SYMBOLS).tokenize(forms)
