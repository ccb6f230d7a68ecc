"""Fits, each with its own default start and the same number of iterations; threads; memory."""

import logging
import tracemalloc
from functools import partial

import hmmlearn.hmm
import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from hmmcore import GMM, GMMHMM, ModelSet
from tests.hmmcore.reference import bits, phrase_takes, random_model

ITERATIONS = 20
EXACTLY = {"max_iter": ITERATIONS, "tol": None}


def mixture_frames(frames, n_mix, features=24):
    """Overlapping clusters, so that no shortcut for negligible posteriors flatters us."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((frames, features), np.float32)
    X += rng.normal(0, 0.7, (n_mix, features)).astype(np.float32)[rng.integers(n_mix, size=frames)]
    return X


def test_fit_one_speaker(race, caplog):
    """Without priors hmmlearn's variances become NaN here, so it gets weak ones."""
    caplog.set_level(logging.ERROR, "hmmlearn")
    rng, lengths = np.random.default_rng(0), [128] * 5
    X = np.tile(rng.normal(size=(6, 25))[np.arange(128) * 6 // 128], (5, 1))
    X += rng.normal(size=X.shape)

    def with_hmmlearn():
        peer = hmmlearn.hmm.GMMHMM(
            6, 5, n_iter=ITERATIONS, tol=-np.inf, init_params="mcw", random_state=0
        )
        peer.set_params(weights_prior=1.1, means_weight=0.01, covars_prior=-1.0, covars_weight=0.1)
        peer.startprob_, peer.transmat_ = np.eye(6)[0], (np.eye(6) + np.eye(6, k=1)) / 2
        peer.transmat_[-1, -1] = 1
        return peer.fit(X, lengths)

    fit = partial(GMMHMM(6, 5, **EXACTLY).fit, X, lengths)
    outcome = race(
        "fit 6 x 5 x 25 on 5 takes of 128 frames",
        fit,
        {"hmmlearn": with_hmmlearn},
        targets={"hmmlearn": 60},
    )
    ours, peer = outcome.results.values()
    assert ours.n_iter_ == peer.monitor_.iter == ITERATIONS
    assert ours.score(X, lengths) > 1.01 * peer.monitor_.history[-1]  # both are negative
    race.on_slower_kernels(outcome, fit)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("frames", "n_mix", "features"),
    [(200_000, 16, 24), (50_000, 256, 24), (30_001, 37, 61), (100_000, 3, 2)],
)
def test_gmm_em(race, frames, n_mix, features):
    X = mixture_frames(frames, n_mix, features)
    peer = GaussianMixture(
        n_mix, covariance_type="diag", max_iter=ITERATIONS, tol=0, random_state=0
    )
    fit = partial(GMM(n_mix, **EXACTLY).fit, X)
    outcome = race(
        f"GMM EM, {frames:,} x {features}, {n_mix} components",
        fit,
        {"scikit-learn": lambda: peer.fit(X)},
        targets={"scikit-learn": 6},
    )
    ours = outcome.results["ours"]
    assert ours.n_iter_ == peer.n_iter_ == ITERATIONS
    assert ours.score(X) == pytest.approx(peer.score(X), rel=5e-3)
    race.on_slower_kernels(outcome, fit)


def threaded_gmm_fit(frames, n_mix):
    X = mixture_frames(frames, n_mix)
    return lambda n_jobs: bits(GMM(n_mix, n_jobs=n_jobs, **EXACTLY).fit(X))


def threaded_hmm_fit():
    X, lengths = phrase_takes(np.random.default_rng(0), takes=2000, frames=128, features=25)
    return lambda n_jobs: bits(GMMHMM(6, 5, n_jobs=n_jobs, **EXACTLY).fit(X, lengths))


def threaded_batch():
    rng, X = np.random.default_rng(0), mixture_frames(200 * 128, 1, 25)
    models = [random_model(rng, 6, 5, 25, "left-right").build() for _ in range(200)]
    sets = {n_jobs: ModelSet(models, n_jobs=n_jobs) for n_jobs in (1, 2)}
    return lambda n_jobs: sets[n_jobs].score(X, [128] * 200).tobytes()


THREADED = {
    "GMM EM, 1,000,000 x 24, 16 components": lambda: threaded_gmm_fit(1_000_000, 16),
    "GMM EM, 200,000 x 24, 256 components": lambda: threaded_gmm_fit(200_000, 256),
    "fit 6 x 5 x 25 on 2,000 takes": threaded_hmm_fit,
    "score 200 models on 200 takes": threaded_batch,
}


@pytest.mark.parametrize("work", THREADED)
def test_two_threads(race, work):
    run = THREADED[work]()
    outcome = race(
        f"two threads, {work}",
        lambda: run(2),
        {"one thread": lambda: run(1)},
        targets={"one thread": 1.8},
        rounds=4,
    )
    assert outcome.results["ours"] == outcome.results["one thread"]


@pytest.mark.parametrize(
    ("work", "model", "lengths"),
    [
        ("GMM of 256", GMM(256, max_iter=2), None),
        ("6 x 5, sequences of 100", GMMHMM(6, 5, max_iter=2), [100] * 20_000),
        ("6 x 5, one sequence", GMMHMM(6, 5, max_iter=2), None),
    ],
    ids=["gmm", "short sequences", "one sequence"],
)
def test_memory_for_two_million_frames(race, work, model, lengths):
    """hmmcore takes all its memory from Python's and NumPy's allocators, which tracemalloc sees."""
    X = mixture_frames(2_000_000, 16)
    tracemalloc.start()
    model.fit(X, lengths)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    race.note(
        f"peak memory above the input, 2,000,000 x 24, {work}",
        f"{peak / 1e6:.1f} MB; target under 100",
    )
    assert peak < 100e6
