"""Whatever comes in, the answer is a number or a ValueError that names the cause."""

import tracemalloc
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hmmcore import GMM, GMMHMM, ModelSet, NotFittedError
from tests.hmmcore.reference import TOPOLOGIES, assert_usable, bits, random_model

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=250)
GOOD = np.random.default_rng(0).normal(size=(300, 3))


def spoiled(value, dtype=float):
    X = GOOD.astype(dtype)
    X[280, 2] = value
    return X


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize(
    ("X", "lengths", "cause"),
    [
        (spoiled(np.nan), None, "NaN in row 280, column 2"),
        (spoiled(np.inf, np.float32), None, "infinity in row 280, column 2"),
        (np.asfortranarray(spoiled(-np.inf)), None, "infinity in row 280"),
        (np.ma.masked_greater(GOOD, 2), None, "masked"),
        (GOOD[:, 0], None, r"shape \(frames, features\)"),
        (GOOD[:0], None, "at least one frame"),
        (GOOD + 1j, None, "real numbers"),
        ([[1, 2, 3], [1]], None, "rectangular"),
        ([["a", "b", "c"]], None, "real numbers"),
        (GOOD, [100, 100], "add up to 200, but X has 300"),
        (GOOD, [2**62] * 4 + [300], "add up to"),
        (GOOD, [301, -1], "at least 1"),
        (GOOD, [300, 0], "at least 1"),
        (GOOD, [150.5, 149.5], "whole numbers"),
        (GOOD, 300, "list of frame counts"),
        ([GOOD, GOOD[:, :2]], None, r"one width, got widths \[2, 3\]"),
        ([GOOD, GOOD[:0]], None, r"X\[1\] needs at least one frame"),
        ([GOOD, GOOD], [0, 1], "needs no lengths or labels"),
    ],
)
def test_bad_frames_are_named_and_change_nothing(X, lengths, cause):
    hmm, gmm = GMMHMM(2, 2, max_iter=2).fit(GOOD), GMM(2, max_iter=2).fit(GOOD)
    before = bits(hmm), bits(gmm), hmm.report_
    methods = [hmm.fit, hmm.score, hmm.decode, hmm.predict_proba, hmm.statistics, hmm.adapt]
    methods += [hmm.refine, hmm.bic, gmm.statistics, ModelSet([hmm, gmm]).score]
    for method in methods:
        with pytest.raises(ValueError, match=cause):
            method(X, lengths)
    for method in [gmm.fit, gmm.score_samples, gmm.predict] if lengths is None else []:
        with pytest.raises(ValueError, match=cause):
            method(X)
    assert (bits(hmm), bits(gmm), hmm.report_) == before


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nan_is_found_in_every_column(rng, dtype):
    for features in range(1, 36):
        model = random_model(rng, 1, 1, features).build()
        for column in range(features):
            X = np.zeros((1, features), dtype)
            X[0, column] = np.nan
            with pytest.raises(ValueError, match=f"column {column}$"):
                model.score(X)


def test_the_wrong_width_is_named():
    model = GMMHMM(2, 2).fit(GOOD)
    for method in (model.score, model.decode, model.predict_proba, model.adapt, model.refine):
        with pytest.raises(ValueError, match="X has 2 features, but the model has 3"):
            method(GOOD[:, :2])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_states", 0),
        ("n_states", 10**9),
        ("n_mix", 2.5),
        ("n_mix", [1, 2]),
        ("n_mix", 10**12),
        ("topology", "bakis"),
        ("topology", np.ones((2, 2))),
        ("topology", np.eye(6)),
        ("topology", np.eye(6, k=1)),
        ("topology", -np.ones((6, 6))),
        ("init", "random"),
        ("covariance_type", "diagonal"),
        ("fixed", "mc"),
        ("fixed", ["emissionprob"]),
        ("n_init", 0),
        ("variance_floor", np.nan),
        ("min_covar", [1, 2]),
        ("prune_threshold", 12),
        ("max_iter", 0),
        ("tol", -1),
        ("random_state", -1),
        ("n_jobs", 0),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        GMMHMM(**{name: value}).fit(GOOD)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("startprob", [0.5, 0.6]),
        ("transmat", [[1.5, -0.5], [0, 1]]),
        ("transmat", np.eye(3)),
        ("weights", [[0, 0], [0, 1]]),
        ("means", np.full((2, 2, 3), np.nan)),
        ("means", np.zeros((2, 3))),
        ("covars", np.zeros((2, 2, 3))),
        ("covars", np.ones((2, 2, 3, 3))),
        ("covars", np.ones((2, 3, 3))),
        ("end_states", [2]),
        ("end_states", []),
        ("end_states", [False, True]),
    ],
)
def test_a_bad_parameter_is_named(rng, name, value):
    with pytest.raises(ValueError, match=name):
        replace(random_model(rng, 2, 2, 3), **{name: value}).build()


@pytest.mark.parametrize("model", [GMMHMM(4096, 65536), GMM(4096, covariance_type="full")])
def test_a_model_too_large_for_memory_is_refused_before_any_is_taken(model):
    X = np.zeros((5000, 200), np.float32)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"would take about [\d,]+ GB of memory"):
        model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_so_is_a_change_of_type_that_would_make_it_too_large(monkeypatch):
    monkeypatch.setattr("hmmcore.checks.MOST_BYTES", 1e6)
    X = np.eye(100)
    model = GMM(2, max_iter=1).fit(X).set_params(covariance_type="full")
    with pytest.raises(ValueError, match="2 full Gaussians of 100 features would take"):
        model.refine(X)


def test_statistics_must_suit_the_model():
    model = GMM(2).fit(GOOD)
    statistics = model.statistics(GOOD)
    for wrong, cause in [
        (GMM(3).fit(GOOD).statistics(GOOD), "origin has shape"),
        (replace(statistics, counts=np.ones((1, 1))), "counts has shape"),
        (
            replace(statistics, deviations=statistics.deviations * np.nan),
            "deviations must be finite",
        ),
    ]:
        for method in (model.adapt, model.reestimate):
            with pytest.raises(ValueError, match=cause):
                method(wrong)


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError, match="call fit first"):
        GMM().score(GOOD)


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 20)
    | st.integers(min_value=2**31)
    | st.floats()
    | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=6,
) | arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=3))


def finite_frames(features):
    extremes = st.sampled_from([0, 1, -1, 1e-300, 1e-40, 1e15, 3e38, 1e79, -1.7e308])
    shapes = st.tuples(st.integers(1, 40), st.just(features))
    return arrays.arrays(float, shapes, elements=extremes | st.floats(-10, 10))


@seeded
@given(X=junk | st.just(GOOD), lengths=junk)
def test_junk_frames_and_lengths(X, lengths):
    model = random_model(np.random.default_rng(0), 2, 2, 3).build()
    for method in (model.score, model.predict, model.predict_proba, ModelSet([model] * 2).score):
        with suppress(ValueError):
            assert np.isfinite(method(X, lengths)).all()
    with suppress(ValueError):
        assert_usable(model.fit(X, lengths))


@seeded
@given(name=st.sampled_from(sorted(GMMHMM().get_params())), value=junk)
def test_junk_settings(name, value):
    with suppress(ValueError):
        assert_usable(GMMHMM(3, 2, max_iter=3).set_params(**{name: value}).fit(GOOD[:40]))


@seeded
@given(
    name=st.sampled_from(["startprob", "transmat", "weights", "means", "covars", "end_states"]),
    value=junk,
)
def test_junk_parameters(name, value):
    with suppress(ValueError):
        model = replace(random_model(np.random.default_rng(0), 1, 1, 3), **{name: value}).build()
        assert np.isfinite(model.score(GOOD))


@seeded
@given(
    X=finite_frames(2),
    states=st.integers(1, 4),
    n_mix=st.integers(1, 5),
    topology=st.sampled_from(["left-right", "ergodic"]),
    init=st.sampled_from(["kmeans", "lbg"]),
    floor=st.sampled_from([0, 0.01]),
    threshold=st.sampled_from([None, 0.3]),
)
def test_any_finite_data_trains_a_usable_model(X, states, n_mix, topology, init, floor, threshold):
    model = GMMHMM(
        states, n_mix, topology=topology, init=init, variance_floor=floor, prune_threshold=threshold
    )
    if len(X) < states or abs(X).max() > 1e80:
        with pytest.raises(ValueError, match=r"too few frames|too large"):
            model.fit(X)
    else:
        assert_usable(model.fit(X))
        assert np.isfinite(model.score(X))


@seeded
@given(
    X=finite_frames(2),
    seed=st.integers(0, 999),
    topology=st.sampled_from(TOPOLOGIES),
    spread=st.sampled_from([0, 1, 1e10, 1e99]),
    powers=arrays.arrays(float, (3, 2, 2), elements=st.sampled_from([0, -199, -40, 40, 199])),
)
def test_any_valid_model_scores_any_finite_data(X, seed, topology, spread, powers):
    reference = random_model(np.random.default_rng(seed), 3, 2, 2, topology, spread=spread)
    model = replace(reference, covars=10**powers, end_states=None).build()
    assert np.isfinite([model.score(X), model.decode(X)[0], *ModelSet([model] * 2).score(X)]).all()
    np.testing.assert_allclose(model.predict_proba(X).sum(1), 1, rtol=1e-5)
    assert_usable(model.adapt(X))
    assert_usable(model.reestimate(model.statistics(X)))
