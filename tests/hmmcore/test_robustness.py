"""Data that breaks other libraries: too little, too alike, too far out and too long."""

import multiprocessing
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from hmmcore import GMM, GMMHMM, ModelSet
from tests.hmmcore.reference import assert_usable, bits, phrase_takes, random_model


@pytest.mark.parametrize("seed", range(20))
def test_a_few_short_takes_give_a_usable_model(seed):
    X, lengths = phrase_takes(np.random.default_rng(seed), takes=4, frames=25, features=25)
    enrolled = lengths[: 2 + seed % 2]
    model = GMMHMM(6, 5).fit(X[: enrolled.sum()], enrolled)
    assert_usable(model)
    assert np.isfinite(model.score(X[-lengths[-1] :]))


@pytest.mark.parametrize("iterations", [1, 2, 3, 30])
@pytest.mark.parametrize("topology", ["left-right", "ergodic"])
def test_identical_frames_and_a_constant_feature_are_floored(rng, topology, iterations):
    X = rng.normal(size=(200, 4))
    X[60:110], X[:, 2] = X[60], 7.3
    model = GMMHMM(3, 4, topology=topology, max_iter=iterations, tol=None).fit(X)
    assert_usable(model)
    assert (model.covars_ >= 0.01 * X.var(0) * (1 - 1e-9)).all()
    assert_allclose(model.covars_[..., 2], 0.01 * X.var(0)[[0, 1, 3]].mean())
    assert np.isfinite([model.score(X), model.score(X + 1)]).all()


@pytest.mark.parametrize("before", [3.7, -0.1, 1234.5])
@pytest.mark.parametrize("after", [3.7, 0.3])
def test_reestimate_does_not_take_rounding_for_a_constant_features_variance(rng, before, after):
    X = rng.normal(size=(2000, 3))
    X[:, 1] = before
    model = GMMHMM(3, 2).fit(X)
    X[:, 1] = after
    for _ in range(3):
        model = model.reestimate(model.statistics(X))
    assert model.covars_[..., 1].min() == pytest.approx(0.01 * X.var(0)[[0, 2]].mean(), rel=1e-3)


@pytest.mark.parametrize("init", ["kmeans", "lbg"])
@pytest.mark.parametrize("topology", ["left-right", "ergodic"])
def test_frames_that_are_all_the_same(topology, init):
    X = np.full((30, 2), 0.1)
    model = GMMHMM(3, 4, topology=topology, init=init, variance_floor=0).fit(X)
    assert_usable(model)
    assert_array_equal((model.weights_ > 0).sum(1), 1)
    assert np.isfinite(model.score(X))


@pytest.mark.parametrize("init", ["kmeans", "lbg"])
def test_fewer_frames_than_components_gives_fewer_components(rng, init):
    X = rng.normal(size=(6, 3))
    mixture = GMM(16, init=init).fit(X)
    assert 1 < np.count_nonzero(mixture.weights_) <= 6
    assert np.isfinite(mixture.score(X))
    assert_array_equal((GMMHMM(6, 5, init=init).fit(X).weights_ > 0).sum(1), 1)


def test_fewer_frames_than_states_is_a_clear_error(rng):
    X = rng.normal(size=(25, 3))
    with pytest.raises(ValueError, match="too few frames: 6 states need as many, got 5"):
        GMMHMM(6, 1, topology="ergodic").fit(X[:5])
    with pytest.raises(ValueError, match="needs 6 to reach the last state, but the shortest has 5"):
        GMMHMM(6, 1).fit(X, [20, 5])


@pytest.mark.parametrize("topology", ["left-right", "ergodic"])
def test_a_state_that_only_the_last_frame_reaches(rng, topology):
    X = rng.normal(size=(100, 2))
    X[-1] = 500
    model = GMMHMM(3, 1, topology=topology, variance_floor=1e-4).fit(X)
    path = model.predict(X)
    assert np.count_nonzero(path == path[-1]) == 1
    assert_usable(model)


def test_the_start_of_a_phrase_scores_worse_than_the_whole(rng):
    X, lengths = phrase_takes(rng, takes=6, features=12)
    model, probe = GMMHMM(6, 2).fit(X[: -lengths[-1]], lengths[:-1]), X[-lengths[-1] :]
    start = probe[: len(probe) * 2 // 5]
    assert model.predict(start)[-1] == 5
    assert model.score(start) / len(start) < model.score(probe) / len(probe) - 2


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize(
    ("offset", "scale", "dtype", "tolerance"),
    [
        (1e4, 1, np.float32, 1e-2),  # float32 has already rounded these frames by 5e-4
        (0, 1e-6, np.float32, 1e-4),
        (1e9, 1, np.float64, 1e-4),
        (0, 1e-60, np.float64, 1e-4),
        (0, 1e60, np.float64, 1e-4),
    ],
)
def test_offset_and_scale_do_not_change_the_fit(rng, offset, scale, dtype, tolerance):
    X, lengths = phrase_takes(rng, frames=200)
    moved = (X * scale + offset).astype(dtype)
    expected, model = (GMMHMM(3, 2, max_iter=15, tol=None).fit(x, lengths) for x in (X, moved))
    assert_allclose((model.means_ - offset) / scale, expected.means_, atol=tolerance)
    assert_allclose(model.covars_ / scale**2, expected.covars_, rtol=tolerance)
    assert_allclose(model.transmat_, expected.transmat_, atol=tolerance)
    score = model.score(moved, lengths) + X.size * np.log(scale)
    assert score == pytest.approx(expected.score(X, lengths), rel=1e-4)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("topology", ["left-right", "ergodic"])
@pytest.mark.parametrize("outlier", [1e6, 1e20, -1e300])
def test_an_outlier_never_gives_nan(rng, topology, outlier):
    model, X = random_model(rng, 4, 3, 3, topology).build(), rng.normal(size=(50, 3))
    X[20] = outlier
    assert -np.inf < model.score(X) < -1e10
    assert -np.inf < model.decode(X)[0] < -1e10
    assert np.isfinite(ModelSet([model, model]).score(X)).all()
    assert_allclose(model.predict_proba(X).sum(1), 1, rtol=1e-5)
    assert_usable(model.reestimate(model.statistics(X)))


@pytest.mark.parametrize("topology", ["left-right", "ergodic"])
def test_a_million_frames_neither_drift_nor_fill_memory(rng, topology):
    """All states emit alike, so the exact answers do not need a recursion."""
    frames, reference = 1_000_000, random_model(rng, 3, 4, 2, topology)
    alike = {name: getattr(reference, name)[[0, 0, 0]] for name in ("weights", "means", "covars")}
    reference = replace(reference, **alike)
    X = np.tile(rng.normal(size=(1000, 2)), (frames // 1000, 1))
    expected = 1000 * logsumexp(reference.component_scores(X[:1000])[:, 0], axis=1).sum()
    model = reference.build()

    tracemalloc.start()
    statistics = model.statistics(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frames  # under a byte a frame
    assert statistics.counts.sum() == pytest.approx(frames, rel=1e-6)
    assert statistics.transitions.sum() == pytest.approx(frames - 1, rel=1e-6)
    assert statistics.log_likelihood == pytest.approx(expected, rel=1e-7)
    score, posteriors = model.score_samples(X)
    assert score == pytest.approx(expected, rel=1e-7)
    limit = np.linalg.matrix_power(reference.transmat, 1000)[0]
    assert abs(posteriors[1000:] - limit).max() < 1e-5


def large_results(n_jobs):
    """Enough work for several chunks, in every method that uses threads."""
    X, lengths = phrase_takes(np.random.default_rng(1), takes=300, frames=100, features=40)
    hmm = GMMHMM(6, 8, max_iter=2, n_jobs=n_jobs).fit(X, lengths)
    gmm = GMM(64, max_iter=2, n_jobs=n_jobs).fit(X)
    outputs = [
        *hmm.score_samples(X, lengths),
        *hmm.decode(X, lengths),
        gmm.score_samples(X),
        ModelSet([hmm, gmm], n_jobs=n_jobs).score(X, lengths),
    ]
    return bits(hmm) + bits(gmm) + [np.asarray(output).tobytes() for output in outputs]


@pytest.mark.parametrize("n_jobs", [1, 2, 5, -1])
def test_the_same_bits_on_any_number_of_threads(n_jobs):
    assert large_results(n_jobs) == large_results(1)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_same_bits_after_a_fork():
    expected = large_results(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_results, (2,)).get(timeout=300) == expected


def test_threads_may_share_a_model(rng):
    model, takes = random_model(rng, 6, 5, 25, "left-right").build(), rng.normal(size=(64, 300, 25))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.score, takes)) == [model.score(take) for take in takes]


def test_the_seed_decides_the_start(rng):
    X = rng.normal(size=(300, 3))
    assert bits(GMM(5, random_state=1).fit(X)) == bits(GMM(5, random_state=1).fit(X))
    assert bits(GMM(5, random_state=1).fit(X)) != bits(GMM(5, random_state=2).fit(X))


def test_the_report_says_why_training_stopped(rng):
    X, lengths = phrase_takes(rng)
    for settings, reason in [
        ({"max_iter": 3}, "max_iter"),
        ({"max_iter": 200, "tol": None}, "max_iter"),
        ({"max_iter": 8, "tol": 1e9, "prune_threshold": 0.5}, "max_iter"),
        ({"max_iter": 200}, "converged"),
    ]:
        model = GMMHMM(3, 4, **settings).fit(X, lengths)
        assert model.report_.reason == reason
        assert model.converged_ == (reason == "converged") == (model.n_iter_ < model.max_iter)
