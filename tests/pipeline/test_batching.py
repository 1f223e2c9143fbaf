"""The one function that batches a stream for prediction."""

from itertools import count

import pytest

from spacy_lbag.pipeline.models.batching import bounded_batches


@pytest.mark.parametrize(
    ("sizes", "max_count", "expected"),
    [
        ([], None, []),
        ([3, 3, 1], None, [[3, 3], [1]]),
        ([9, 2, 3], None, [[9], [2, 3]]),
        ([0, 0, 0, 5, 5], 2, [[0, 0], [0, 5], [5]]),
    ],
)
def test_a_batch_ends_at_the_first_limit(sizes, max_count, expected):
    assert list(bounded_batches(sizes, float, 5, max_count)) == expected


def test_nothing_is_read_ahead():
    stream = count(1)
    assert next(bounded_batches(stream, float, 5)) == [1, 2, 3]
    assert next(stream) == 4
