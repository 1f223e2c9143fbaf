from collections import Counter
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.errors import InputError
from spacy_lbag.training import text_cache
from spacy_lbag.training.sampling import ShardSize
from spacy_lbag.training.text_cache import RawStream, TextCache

FORMS = st.text(st.characters(exclude_characters="\n", codec="utf-8"), min_size=1, max_size=3)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_cache, "_BLOCK_SENTENCES", 4)
    monkeypatch.setattr(text_cache, "_BLOCKS_AT_ONCE", 3)


def sentences_in(text, numbers=None):
    return [
        tuple(text.forms[token] for token in text.tokens[text.starts[n] :][: text.lengths[n]])
        for n in (range(len(text)) if numbers is None else numbers)
    ]


@given(st.lists(st.lists(FORMS, min_size=1, max_size=3).map(tuple), min_size=1, max_size=40))
def test_every_sentence_is_either_trained_on_or_held_out(tmp_path, sentences):
    cache = TextCache.write(tmp_path / "text", sentences)
    trained = [each for pool in cache.pools() for each in sentences_in(pool)]
    assert sorted(trained + sentences_in(cache.held_out)) == sorted(sentences)
    assert cache.counts == Counter(form for each in trained for form in each)
    assert (cache.sentences, cache.words) == (len(trained), sum(map(len, trained)))


def test_the_count_is_bounded_and_keeps_the_common_words(tmp_path, monkeypatch):
    monkeypatch.setattr(text_cache, "_COUNTED_FORMS", 10)
    cache = TextCache.write(tmp_path / "text", (["the", f"rare{n}"] for n in range(500)))
    assert len(cache.counts) == 10 and cache.counts["the"] == cache.sentences


@pytest.mark.parametrize("size", [ShardSize(5), ShardSize(0, sentences=3)])
def test_a_stream_has_each_sentence_once_an_epoch_and_resumes_anywhere(tmp_path, encoder, size):
    cache = TextCache.write(tmp_path / "text", ([f"w{n}"] * (1 + n % 3) for n in range(90)))

    def read(stream, count):
        shards = islice(stream.shards(size, seed=1), count)
        return [sentences_in(shard.pool.text, shard.sentences) for shard in shards]

    whole = read(RawStream(cache, encoder), 120)
    assert (
        len(set([each for shard in whole for each in shard][: cache.sentences])) == cache.sentences
    )
    for stop in range(0, 30, 3):
        first, second = RawStream(cache, encoder), RawStream(cache, encoder)
        read(first, stop)
        second.load_state_dict(first.state_dict())
        assert read(second, 5) == whole[stop : stop + 5]


@pytest.mark.parametrize("kept", [0, 20, -3])
def test_a_cut_off_cache_is_named(tmp_path, write, kept):
    content = TextCache.write(tmp_path / "text", [["a", "b"]]).path.read_bytes()
    with pytest.raises(InputError, match="cut: the text cache is damaged or cut off"):
        TextCache(write(content[:kept], "cut"))
