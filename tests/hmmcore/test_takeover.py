"""`from_fitted` itself. The other tests use it to compare every family with its original."""

import hmmlearn.hmm
import pytest
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from hmmcore import from_fitted
from tests.hmmcore.peers import COVARIANCE_TYPES


class Subclass(hmmlearn.hmm.GaussianHMM):
    pass


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
def test_a_model_that_hmmlearn_started_and_fitted(rng, kind):
    X = rng.normal(size=(200, 3))
    peer = Subclass(3, kind, n_iter=2, random_state=0).fit(X)
    model = from_fitted(peer)
    assert model.score(X) == pytest.approx(peer.score(X), rel=1e-6)
    assert (model.n_states, model.covariance_type) == (3, kind)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_mixture_that_was_fitted_in_float32(rng):
    X = (rng.normal(size=(500, 9)) @ rng.normal(size=(9, 9))).astype("float32")
    peer = GaussianMixture(3, max_iter=3, random_state=0).fit(X)
    assert from_fitted(peer).score(X) == pytest.approx(peer.score(X), rel=1e-4)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (GaussianMixture(), "GaussianMixture is not fitted"),
        (hmmlearn.hmm.PoissonHMM(), "PoissonHMM is not fitted"),
        (BayesianGaussianMixture(), "takes .* got BayesianGaussianMixture"),
        ("model.pkl", "got str"),
    ],
)
def test_what_it_cannot_take_is_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        from_fitted(model)
