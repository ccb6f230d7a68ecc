"""A frame of weight 3 counts as three frames."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmmcore import GMM, GMMHMM, CategoricalHMM, PoissonHMM
from tests.hmmcore.peers import COVARIANCE_TYPES
from tests.hmmcore.reference import arrays_of, phrase_takes


def assert_same(model, other):
    for name, value in arrays_of(other).items():
        assert_allclose(getattr(model, name), value, atol=1e-4, err_msg=name)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
def test_whole_weights_are_repeats(rng, kind):
    X, _ = phrase_takes(rng, frames=100)
    weights = rng.integers(0, 5, len(X))
    repeated = np.repeat(X, weights, axis=0)
    X[weights == 0] = 1e30
    settings = {"covariance_type": kind, "variance_floor": 0.3, "max_iter": 5}
    model, expected = GMM(3, **settings).fit(X, None, weights), GMM(3, **settings).fit(repeated)
    assert_same(model, expected)
    assert_allclose(model.report_.log_likelihoods, expected.report_.log_likelihoods, rtol=1e-6)
    assert model.score(X, sample_weight=weights) == pytest.approx(model.score(repeated))
    assert_same(model.adapt(X + 1, sample_weight=weights), model.adapt(repeated + 1))


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_only_the_ratios_of_weights_decide_a_fit(rng, scale):
    X, _ = phrase_takes(rng)
    start, weights = GMM(3, max_iter=1).fit(X).set_params(max_iter=50), rng.random(len(X))
    model, expected = (start.refine(X, sample_weight=weights * x) for x in (scale, 1))
    assert_same(model, expected)
    assert model.n_iter_ == expected.n_iter_


def test_weights_may_come_with_sequences_or_batches(rng):
    X, _ = phrase_takes(rng)
    weights = rng.integers(1, 4, len(X))
    parts, shares = np.split(X, [70]), np.split(weights, [70])
    expected = GMM(2).fit(X, sample_weight=weights)
    assert_same(GMM(2).fit(parts, sample_weight=shares), expected)
    assert_same(GMM(2).fit_batches(lambda: zip(parts, [None] * 2, shares, strict=True)), expected)


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1], [1, np.inf, 1]])
def test_bad_weights_are_named(weights):
    with pytest.raises(ValueError, match="sample_weight must"):
        GMM(1).fit(np.eye(3), sample_weight=weights)


@pytest.mark.parametrize("model", [GMMHMM(2, 1), CategoricalHMM(1), PoissonHMM(1)])
def test_an_hmm_refuses_weights(model):
    X = [[0], [1], [2]]
    with pytest.raises(ValueError, match="sample_weight is for a GMM"):
        model.fit(X).refine(X, sample_weight=[1, 1, 1])
