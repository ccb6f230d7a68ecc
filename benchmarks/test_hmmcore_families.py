"""Whole fits of full-covariance, categorical and Poisson models, each from its library's start."""

import logging
from functools import partial

import hmmlearn.hmm
import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from hmmcore import GMM, GMMHMM, CategoricalHMM, PoissonHMM, from_fitted
from tests.hmmcore.peers import random_covars, random_peer

ITERATIONS = 20
EXACTLY = {"max_iter": ITERATIONS, "tol": None}
LENGTHS = [1000] * 30


def sampled(family, width):
    peer = random_peer(np.random.default_rng(0), family, 5, width, spread=0.7)
    peer.transmat_ = 0.8 * np.eye(5) + 0.2 * peer.transmat_
    truth = from_fitted(peer)
    return np.concatenate([truth.sample(length)[0] for length in LENGTHS])


@pytest.mark.parametrize(
    ("family", "width", "model", "peer", "target"),
    [
        (
            "full",
            11,
            GMMHMM(5, 1, topology="ergodic", covariance_type="full", **EXACTLY),
            partial(hmmlearn.hmm.GaussianHMM, covariance_type="full"),
            8,
        ),
        ("categorical", 20, CategoricalHMM(5, **EXACTLY), hmmlearn.hmm.CategoricalHMM, 3),
        ("poisson", 4, PoissonHMM(5, **EXACTLY), hmmlearn.hmm.PoissonHMM, 2),
    ],
    ids=["full", "categorical", "poisson"],
)
def test_hmm(race, caplog, family, width, model, peer, target):
    caplog.set_level(logging.ERROR, "hmmlearn")
    X, label = sampled(family, width), f"{family} HMM, 5 x {width}, 30 x 1,000 frames"

    def with_hmmlearn(implementation):
        settings = {"n_iter": ITERATIONS, "tol": -np.inf, "implementation": implementation}
        return peer(5, random_state=0, **settings).fit(X, LENGTHS)

    fit = partial(model.fit, X, LENGTHS)
    peers = {f"hmmlearn, {name}": partial(with_hmmlearn, name) for name in ("log", "scaling")}
    outcome = race(f"fit {label}", fit, peers, targets=dict.fromkeys(peers, target))
    race.on_slower_kernels(outcome, fit)
    fitted = outcome.results["hmmlearn, log"]
    ours, theirs = model.score(X, LENGTHS) / len(X), fitted.score(X, LENGTHS) / len(X)
    race.note("  log-likelihood a frame", f"{ours:.4f}, and hmmlearn's {theirs:.4f}")
    assert model.n_iter_ == fitted.monitor_.iter == ITERATIONS
    assert ours > theirs - 0.02

    decode = partial(from_fitted(fitted).decode, X, LENGTHS)
    peers = {"hmmlearn": partial(fitted.decode, X, LENGTHS)}
    outcome = race(f"decode {label}", decode, peers, targets={"hmmlearn": min(target, 3)})
    for side in ["ours", *race.on_slower_kernels(outcome, decode)]:
        assert outcome.results[side][0] == pytest.approx(outcome.results["hmmlearn"][0], rel=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("kind", "n_mix", "features", "frames", "target"),
    [
        ("full", 13, 11, 30_000, 4),
        ("full", 64, 39, 30_000, 4),
        ("full", 2, 60, 30_000, 2),
        ("full", 8, 60, 400, 2),
        ("tied", 16, 24, 30_000, 2),
        ("spherical", 16, 24, 30_000, 2),
    ],
)
def test_gmm(race, kind, n_mix, features, frames, target):
    """The clusters overlap, so that no shortcut for negligible posteriors flatters us."""
    rng = np.random.default_rng(0)
    means, covars = rng.normal(0, 0.5, (n_mix, features)), random_covars(rng, kind, n_mix, features)
    truth = GMM.from_parameters(np.full(n_mix, 1 / n_mix), means, covars, covariance_type=kind)
    X = truth.sample(frames)[0].astype(np.float32)
    peer = GaussianMixture(
        n_mix, covariance_type=kind, max_iter=ITERATIONS, tol=0, reg_covar=1e-4, random_state=0
    )
    fit = partial(GMM(n_mix, covariance_type=kind, **EXACTLY).fit, X)
    label, peers = (
        f"fit {kind} GMM, {n_mix} x {features}, {frames:,} frames",
        {"scikit-learn": partial(peer.fit, X)},
    )
    outcome = race(label, fit, peers, targets={"scikit-learn": target})
    race.on_slower_kernels(outcome, fit)
    model = outcome.results["ours"]
    race.note("  log-likelihood a frame", f"{model.score(X):.3f}, and theirs {peer.score(X):.3f}")
    assert model.n_iter_ == peer.n_iter_ == ITERATIONS
    assert from_fitted(peer).score(X) == pytest.approx(peer.score(X), rel=1e-2)
    if frames > n_mix * features:  # otherwise the floors decide the likelihood
        assert model.score(X) == pytest.approx(peer.score(X), rel=0.02)
