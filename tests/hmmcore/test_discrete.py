"""What is particular to symbols and to counts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import poisson

from hmmcore import GMM, CategoricalHMM, ModelSet, PoissonHMM

MOVES = [[0.9, 0.1], [0.2, 0.8]]


@pytest.fixture
def dice():
    return CategoricalHMM.from_parameters([0.5, 0.5], MOVES, [[0.5, 0.5, 0, 0], [0, 0.3, 0.7, 0]])


def test_symbols_may_come_in_any_usual_form(dice):
    symbols = np.array([0, 1, 2, 2, 1, 0])
    forms = [symbols.tolist(), symbols[:, None], symbols[:, None].tolist(), symbols.astype("u1")]
    forms += [symbols.astype(float), np.repeat(symbols, 2)[::2], symbols.astype(">i4")]
    assert {dice.score(form) for form in forms} == {dice.score(symbols)}
    assert dice.score([[0, 1, 2], [2, 1, 0]]) == dice.score(symbols, [3, 3])
    assert dice.score([symbols[:1], symbols[1:]]) == dice.score(symbols, [1, 5])


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        ([0, 4], "symbol 4 in row 1, but the model's symbols are 0 to 3"),
        ([0, -1], "symbol -1 in row 1"),
        ([0, 1.5], "whole numbers, but has 1.5 in row 1"),
        ([0, np.nan], "whole numbers, but has nan"),
        (["a", "b"], "real numbers"),
        (np.eye(3), r"shape \(frames,\) or \(frames, 1\)"),
        ([], "at least one frame"),
    ],
)
def test_bad_symbols_are_named(dice, X, cause):
    for method in (dice.score, dice.predict, dice.fit):
        with pytest.raises(ValueError, match=cause):
            method(X)


def test_a_probability_of_zero_is_exact(dice):
    assert_array_equal(dice.predict_proba([0, 2, 0]), [[1, 0], [0, 1], [1, 0]])
    assert dice.score([0, 3, 1]) == -np.inf
    for method in (dice.predict, dice.predict_proba, dice.refine, dice.filter().feed):
        with pytest.raises(ValueError, match="probability of 0"):
            method([0, 3, 1])
    assert_array_equal(dice.refine([0, 1, 2, 1]).emissionprob_ == 0, dice.emissionprob_ == 0)


def test_a_symbol_that_training_never_saw_is_unlikely_but_possible():
    model = CategoricalHMM(2, n_symbols=5).fit([0, 1, 3, 1, 0, 3, 3])
    assert -np.inf < model.score([2, 4]) < -40
    assert CategoricalHMM(2).fit([0, 1, 3, 1]).emissionprob_.shape == (2, 4)


def test_an_identifier_given_as_a_symbol_is_refused_at_once():
    with pytest.raises(ValueError, match=r"n_symbols=10000000001 would take .* GB of memory"):
        CategoricalHMM(2).fit([0, 10**10, 5])


@pytest.mark.parametrize("rate", [1e-3, 5, 1020, 1e6, 1e9])
def test_counts_of_any_size_keep_their_precision(rng, rate):
    X = rng.poisson(rate, 5000)
    model = PoissonHMM.from_parameters([1], [[1]], [[rate]])
    assert model.score(X) == pytest.approx(poisson.logpmf(X, rate).sum(), rel=1e-6)
    assert_allclose(PoissonHMM(1).fit(X).lambdas_, X.mean(), rtol=1e-5)


def test_series_of_counts_are_sequences_even_when_their_lengths_agree(rng):
    series = rng.poisson(4, (3, 20))
    model = PoissonHMM(2).fit(list(series))
    assert model.score(list(series)) == model.score(series.ravel(), [20] * 3)
    assert PoissonHMM(2).fit(series.tolist()).n_features_in_ == 20


def test_a_rate_of_zero_allows_only_zero():
    model = PoissonHMM.from_parameters([0.5, 0.5], MOVES, [[0], [3]])
    assert model.predict_proba([0, 0, 2])[2, 0] == 0
    assert PoissonHMM.from_parameters([1], [[1]], [[0]]).score([0, 0]) == 0
    assert np.isfinite(PoissonHMM(2).fit(np.zeros(20)).score([0, 1]))


@pytest.mark.parametrize(
    ("value", "cause"), [(-1, "has -1 in row 2"), (0.5, "whole counts"), (np.inf, "infinity")]
)
def test_bad_counts_are_named(value, cause):
    model = PoissonHMM(2).fit([1, 2, 3])
    for method in (model.score, model.fit):
        with pytest.raises(ValueError, match=cause):
            method([1, 2, value])


def test_a_set_takes_one_kind_of_data(dice):
    with pytest.raises(ValueError, match="same kind of data"):
        ModelSet([dice, GMM(1).fit([[0.0], [1.0]])])
    with pytest.raises(ValueError, match=r"widths \[2, 4\]"):
        ModelSet([dice, CategoricalHMM().fit([0, 1])])
