import pytest
import spacy

import spacy_lbag.doc.extensions  # noqa: F401


@pytest.mark.parametrize(
    ("language", "stop_words", "numbers"),
    [
        ("en", ["The", "once"], ["12"]),
        ("de", ["die"], ["12"]),
        ("es", ["once"], ["once", "12"]),
        ("sme", [], ["12"]),
        (None, [], ["12"]),
    ],
)
def test_stop_words_and_numbers_follow_a_tokens_language(language, stop_words, numbers):
    doc = spacy.blank("xx")("The die once 12")
    doc._.lang = language
    assert [token.text for token in doc if token._.is_stop] == stop_words
    assert [token.text for token in doc if token._.like_num] == numbers
    assert not any(token.is_stop for token in doc)
