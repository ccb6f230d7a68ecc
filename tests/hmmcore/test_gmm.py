import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from hmmcore import GMM, GMMHMM


def blobs(rng, n_mix, features, spread):
    labels = rng.integers(n_mix, size=6000)
    return rng.normal(0, spread, (n_mix, features))[labels] + rng.normal(
        size=(6000, features)
    ), labels


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("n_mix", "features"), [(1, 1), (7, 24), (33, 5)])
def test_agrees_with_scikit_learn(rng, n_mix, features):
    X, _ = blobs(rng, n_mix, features, 1)
    start = GMM(n_mix, max_iter=1).fit(X)
    model = start.set_params(max_iter=5, tol=None).refine(X)
    peer = GaussianMixture(
        n_mix,
        covariance_type="diag",
        max_iter=5,
        tol=0,
        reg_covar=0,
        init_params="random",
        weights_init=start.weights_,
        means_init=start.means_,
        precisions_init=1 / start.covars_,
    ).fit(X)
    assert_allclose(model.weights_, peer.weights_, atol=1e-5)
    assert_allclose(model.means_, peer.means_, atol=1e-4)
    assert_allclose(model.covars_, peer.covariances_, rtol=1e-4)

    model = GMM.from_parameters(peer.weights_, peer.means_, peer.covariances_)
    assert_allclose(model.score_samples(X), peer.score_samples(X), rtol=2e-6)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=2e-5)
    assert (model.predict(X) != peer.predict(X)).sum() <= 1
    for method in ("score", "aic", "bic"):
        assert getattr(model, method)(X) == pytest.approx(getattr(peer, method)(X), rel=1e-6)


@pytest.mark.parametrize(("init", "n_mix"), [("kmeans", 5), ("kmeans", 24), ("lbg", 2), ("lbg", 3)])
def test_finds_separate_clusters(rng, init, n_mix):
    X, labels = blobs(rng, n_mix, 10, 10)
    assert adjusted_rand_score(labels, GMM(n_mix, init=init).fit(X).predict(X)) > 0.999


def test_lbg_splits_evenly_and_needs_no_seed():
    X = np.linspace(0, 8, 800)[:, None]
    one, other = (GMM(4, init="lbg", max_iter=1, random_state=seed).fit(X) for seed in (1, 2))
    assert_array_equal(one.means_, other.means_)
    assert_allclose(np.sort(one.means_[:, 0]), [1, 3, 5, 7], atol=0.15)


def test_is_the_hmm_with_one_state(rng):
    X, _ = blobs(rng, 4, 3, 2)
    mixture, hmm = GMM(4, variance_floor=0.01).fit(X), GMMHMM(1, 4).fit(X, [1000, 5000])
    assert_array_equal(mixture.means_, hmm.means_[0])
    assert mixture.score(X) * len(X) == pytest.approx(hmm.score(X))
    statistics = mixture.statistics(X, [1000, 5000])
    assert (statistics.starts[0], statistics.transitions[0, 0]) == (2, 5998)


def test_an_absent_component_keeps_its_place():
    model = GMM.from_parameters([0.5, 0, 0.5], [[-9], [0], [9]], [[1], [0], [1]])
    assert_array_equal(model.predict([[-1], [1]]), [0, 2])
    assert_allclose(model.predict_proba([[0]]), [[0.5, 0, 0.5]])
