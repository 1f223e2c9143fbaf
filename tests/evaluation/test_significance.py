import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from spacy_lbag.evaluation.protocol import Tally
from spacy_lbag.evaluation.significance import difference, estimate, holm, permutation_test


def tally(random, sentences, accuracy, total=None):
    total = random.integers(1, 30, sentences) if total is None else total
    return Tally(random.binomial(total, accuracy), total)


def exact_p(first, second):
    """SciPy swaps the sentences' numbers, in every way."""
    right, total = np.concatenate([first, second], axis=1)

    def gap(ours, theirs, axis):
        scores = [right[rows].sum(axis) / total[rows].sum(axis) for rows in (ours, theirs)]
        return np.abs(scores[0] - scores[1])

    numbers = np.arange(len(right)).reshape(2, -1)
    return stats.permutation_test(
        numbers,
        lambda *sides, axis: gap(*(side.astype(int) for side in sides), axis),
        permutation_type="samples",
        alternative="greater",
        n_resamples=np.inf,
        vectorized=True,
    ).pvalue


@given(st.integers(0, 10_000), st.integers(2, 8))
def test_a_small_test_is_exact(seed, sentences):
    random = np.random.default_rng(seed)
    first, second = tally(random, sentences, 0.6), tally(random, sentences, 0.8)
    assert permutation_test([first], [second], 1000) == pytest.approx(exact_p(first, second))


@pytest.mark.parametrize("seed", range(3))
def test_drawn_permutations_come_near_the_exact_value(seed):
    random = np.random.default_rng(seed)
    first, second = tally(random, 14, 0.7), tally(random, 14, 0.77)
    drawn = permutation_test([first], [second], 8000)
    assert drawn == pytest.approx(exact_p(first, second), abs=0.02)


def test_equal_systems_do_not_differ_and_p_is_never_zero():
    random = np.random.default_rng(0)
    poor = tally(random, 200, 0.5)
    assert difference([poor], [poor]) == (0, (0, 0), 1)
    assert difference([poor], [tally(random, 200, 0.9, poor.total)], 999).p == 0.001


def test_an_interval_is_scipys_bootstrap_for_one_seed():
    counts = tally(np.random.default_rng(0), 300, 0.8)
    expected = stats.bootstrap(
        counts,
        lambda right, total, axis: 100 * right.sum(axis) / total.sum(axis),
        paired=True,
        method="percentile",
        rng=0,
    ).confidence_interval
    assert estimate([counts]).interval == pytest.approx(tuple(expected), abs=0.1)


def test_seeds_that_disagree_widen_the_interval():
    random, total = np.random.default_rng(0), np.full(500, 20)
    baseline, steady, erratic = (
        [tally(random, 500, accuracy, total) for accuracy in accuracies]
        for accuracies in ([0.7] * 3, [0.73] * 3, [0.63, 0.73, 0.83])
    )
    assert difference(baseline, steady).interval[0] > 0
    gain, (low, high), p = difference(baseline, erratic)
    assert gain == pytest.approx(3, abs=1) and p < 0.001 and low < 0 < high
    assert estimate(erratic).deviation == pytest.approx(10, abs=1)


def test_a_score_of_nothing_is_undefined():
    empty = Tally(np.zeros(3), np.zeros(3))
    assert estimate([empty]) == ([None], None, None, None)
    assert difference([empty], [Tally(np.ones(3), np.ones(3))]) == (None, None, None)


def test_holms_adjustment():
    assert holm([0.04, None, 0.01, 0.03, 0.6]) == pytest.approx([0.09, None, 0.04, 0.09, 0.6])
