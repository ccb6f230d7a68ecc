"""Full, tied and spherical covariances: their estimates, floors and precision."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigh, solve_triangular
from scipy.special import logsumexp, softmax
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from hmmcore import GMM, GMMHMM, ModelSet, from_fitted
from tests.hmmcore.peers import COVARIANCE_TYPES, random_covars, random_matrices, random_peer
from tests.hmmcore.reference import bits, phrase_takes

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_type = pytest.mark.parametrize("kind", COVARIANCE_TYPES)
correlated = pytest.mark.parametrize("kind", ["full", "tied"])


def random_mixture(rng, kind, n_mix, features, spread=1.0):
    return GMM.from_parameters(
        rng.dirichlet(np.full(n_mix, 9)),
        rng.normal(0, spread, (n_mix, features)),
        random_covars(rng, kind, n_mix, features),
        covariance_type=kind,
    )


def component_scores(model, X):
    """Of a GMM with full covariances, in float64."""
    scores = []
    for weight, mean, covar in zip(model.weights_, model.means_, model.covars_, strict=True):
        root = np.linalg.cholesky(covar)
        white = solve_triangular(root, (X - mean).T, lower=True)
        volume = np.log(np.sqrt(2 * np.pi) * root.diagonal()).sum()
        scores.append(np.log(weight) - volume - (white**2).sum(0) / 2)
    return np.transpose(scores)


@every_type
@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("n_mix", "features"), [(1, 1), (7, 11), (3, 37)])
def test_em_follows_scikit_learn(rng, kind, n_mix, features):
    start = random_mixture(rng, kind, n_mix, features, 0.5).set_params(max_iter=3, tol=None)
    X = start.sample(1500)[0] + 0.2
    covars = start.covars_
    peer = GaussianMixture(
        n_mix,
        covariance_type=kind,
        max_iter=3,
        tol=0,
        reg_covar=0,
        init_params="random",
        weights_init=start.weights_,
        means_init=start.means_,
        precisions_init=np.linalg.inv(covars) if kind in ("full", "tied") else 1 / covars,
    ).fit(X)
    model = start.refine(X)
    assert_allclose(model.weights_, peer.weights_, atol=1e-5)
    assert_allclose(model.means_, peer.means_, atol=1e-4)
    assert_allclose(model.covars_, peer.covariances_, atol=1e-4)

    model = from_fitted(peer)
    assert_allclose(model.score_samples(X), peer.score_samples(X), rtol=3e-6, atol=1e-6)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=5e-5)
    for method in ("aic", "bic"):
        assert getattr(model, method)(X) == pytest.approx(getattr(peer, method)(X), rel=1e-6)


@every_type
@pytest.mark.parametrize("n_mix", [1, 3])
def test_states_with_mixtures_agree_with_hmmlearn(rng, kind, n_mix):
    peer = random_peer(rng, kind, 3, 4, n_mix=n_mix).set_params(n_iter=1, params="stcw")
    if kind == "spherical":
        peer.covars_prior = -3  # no prior, for 4 features
    model = from_fitted(peer).set_params(fixed="means", max_iter=1)
    X = model.sample(600)[0]
    assert model.score(X) == pytest.approx(peer.score(X), rel=1e-6)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-4)
    # With the means held, hmmlearn's covariances are centred where they should be.
    assert_allclose(model.refine(X).covars_, from_fitted(peer.fit(X)).covars_, atol=1e-4)


def test_full_covariances_find_states_that_differ_only_in_correlation(rng):
    covars = [[[[1, sign * 0.95], [sign * 0.95, 1]]] for sign in (1, -1)]
    moves = [[0.95, 0.05], [0.05, 0.95]]
    truth = GMMHMM.from_parameters([1, 0], moves, [[1], [1]], np.zeros((2, 1, 2)), covars)
    X, states = truth.sample(3000)
    model = GMMHMM(2, 1, topology="ergodic", covariance_type="full").fit(X)
    assert adjusted_rand_score(states, model.predict(X)) > 0.85


@correlated
def test_the_floor_does_not_hide_what_nearly_equal_features_differ_by(rng, kind):
    states = np.repeat(rng.integers(2, size=60), 20)
    gap = 0.01 * states + rng.normal(0, 0.002, len(states))
    X = rng.normal(size=(len(states), 1)) + np.outer(gap, [0, 1])
    model = GMMHMM(2, 1, topology="ergodic", covariance_type=kind).fit(X)
    assert adjusted_rand_score(states, model.predict(X)) > 0.95


DEGENERATE = {
    "fewer frames than features": lambda rng: rng.normal(size=(8, 20)),
    "collinear": lambda rng: rng.normal(size=(200, 2)) @ rng.normal(size=(2, 6)),
    "collinear in float32": lambda rng: (rng.normal(size=(200, 1)) * [1, 3, -7] + 5).astype("f"),
    "a constant feature": lambda rng: rng.normal(size=(200, 3)) * [1, 0, 1] + 7.3,
    "repeated frames": lambda rng: np.repeat(rng.normal(size=(4, 3)), 50, axis=0),
    "one frame, repeated": lambda rng: np.full((30, 3), 0.1),
}


@correlated
@pytest.mark.parametrize("floor", [0, 0.01])
@pytest.mark.parametrize("data", DEGENERATE)
def test_covariances_are_positive_definite_at_every_iteration(rng, kind, floor, data):
    X = DEGENERATE[data](rng)
    model = GMMHMM(2, 3, covariance_type=kind, variance_floor=floor, max_iter=1).fit(X)
    for _ in range(5):
        np.linalg.cholesky(model.covars_)
        assert_array_equal(model.covars_, model.covars_.mT)
        assert np.isfinite([model.score(X), model.score(X + 1)]).all()
        model = model.refine(X).reestimate(model.statistics(X))


@correlated
@pytest.mark.parametrize("data", list(DEGENERATE)[:4])
def test_reestimate_does_not_take_rounding_for_a_variance(rng, kind, data):
    X = DEGENERATE[data](rng)
    model = GMMHMM(2, 2, covariance_type=kind, max_iter=1).fit(X)
    for _ in range(4):
        expected, model = model.refine(X), model.reestimate(model.statistics(X))
        assert model.score(X) == pytest.approx(expected.score(X), abs=1e-3 * len(X))


@correlated
@pytest.mark.parametrize("data", DEGENERATE)
def test_the_floor_never_lets_the_likelihood_fall(rng, kind, data):
    X = DEGENERATE[data](rng)
    model = GMM(4, covariance_type=kind, max_iter=15, tol=None).fit(X)
    assert np.diff(model.report_.log_likelihoods).min() > -1e-4 * len(X)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    X=arrays.arrays(
        float,
        st.tuples(st.integers(2, 30), st.just(3)),
        elements=st.sampled_from([0, 1, 1e-300, 1e-40, 1e15, -1e79]) | st.floats(-10, 10),
    ),
    kind=st.sampled_from(COVARIANCE_TYPES[1:]),
    n_mix=st.integers(1, 3),
    floor=st.sampled_from([0, 0.01]),
)
def test_any_finite_data_trains_a_usable_model(X, kind, n_mix, floor):
    model = GMMHMM(2, n_mix, covariance_type=kind, variance_floor=floor, max_iter=4).fit(X)
    names = ("startprob_", "transmat_", "weights_", "means_", "covars_")
    twin = GMMHMM.from_parameters(*(getattr(model, n) for n in names), covariance_type=kind)
    assert np.isfinite(twin.score(X))


@every_type
def test_min_covar_bounds_every_direction(rng, kind):
    least = np.array([0.5, 4, 9])
    covars = GMM(2, covariance_type=kind, min_covar=least).fit(rng.normal(size=(300, 3))).covars_
    if kind in ("full", "tied"):
        lowest = min(eigh(covar, np.diag(least))[0][0] for covar in covars.reshape(-1, 3, 3))
    else:
        lowest = (covars.reshape(2, -1) / least).min()
    assert lowest == pytest.approx(1)


@correlated
@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-60), (0, 1e60)])
def test_offset_and_scale_do_not_change_the_fit(rng, kind, offset, scale):
    X, lengths = phrase_takes(rng, frames=200)
    expected, model = (
        GMMHMM(3, 2, covariance_type=kind, max_iter=8, tol=None).fit(x, lengths)
        for x in (X, X * scale + offset)
    )
    assert_allclose((model.means_ - offset) / scale, expected.means_, atol=1e-4)
    assert_allclose(model.covars_ / scale**2, expected.covars_, atol=1e-4)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("case", ["all thin one way", "each thin its own way", "far apart"])
def test_ill_conditioned_gaussians_keep_their_precision(rng, case):
    """The thin directions have a ten-thousandth of the standard deviation of the others."""
    thin = np.linalg.qr(rng.normal(size=(3, 5, 5)))[0] * [1, 1, 1, 1, 1e-4]
    roots = {"all thin one way": thin[0], "each thin its own way": thin, "far apart": np.eye(5)}
    covars = roots[case] @ random_matrices(rng, 3, 5) @ roots[case].mT
    means = (roots[case] @ rng.normal(0, 1e8 if case == "far apart" else 1, (3, 5, 1)))[..., 0]
    model = GMM.from_parameters([0.3, 0.3, 0.4], means, covars).set_params(variance_floor=0)
    X = model.sample(900)[0]
    scores = component_scores(model, X)
    assert_allclose(model.score_samples(X), logsumexp(scores, axis=1), atol=1e-4)

    products = model.statistics(X).squared_deviations[0]
    for product, mean, shares in zip(products, means, softmax(scores, axis=1).T, strict=True):
        exact = (X - mean).T * shares @ (X - mean)
        assert_allclose(eigh(product, exact)[0], 1, atol=1e-4)


@correlated
@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("features", [1, 5, 16, 35])
def test_any_layout_gives_the_same_bits_and_nan_is_found(rng, kind, features):
    X = rng.integers(-3, 4, (300, features)).astype(float)
    model = GMM(2, covariance_type=kind, max_iter=2)
    expected = bits(model.fit(X))
    assert bits(model.fit(X.astype(np.float32))) == bits(model.fit(X.copy("F"))) == expected
    X[299, -1] = np.nan
    with pytest.raises(ValueError, match=f"NaN in row 299, column {features - 1}"):
        model.score(X)


@correlated
def test_an_outlier_never_gives_nan(rng, kind):
    model, X = random_mixture(rng, kind, 3, 4), rng.normal(size=(50, 4))
    X[20], X[21] = 1e20, -1e300
    assert -np.inf < model.score(X) < -1e10
    assert_allclose(model.predict_proba(X).sum(1), 1, rtol=1e-5)
    np.linalg.cholesky(model.reestimate(model.statistics(X)).covars_)


@every_type
def test_pruning_and_adaptation(rng, kind):
    X = random_mixture(rng, kind, 2, 3, spread=6).sample(400)[0]
    model = GMM(6, covariance_type=kind, prune_threshold=0.2).fit(X)
    assert 0 < len(model.report_.pruned) == np.count_nonzero(model.weights_ == 0)
    shares = model.predict_proba(X + 0.5)
    expected = (shares.T @ (X + 0.5) + 4 * model.means_) / (shares.sum(0)[:, None] + 4)
    adapted = model.adapt(X + 0.5)
    assert_allclose(adapted.means_, expected, atol=1e-5)
    assert_array_equal(adapted.covars_, model.covars_)


def test_products_of_different_models_add_about_one_origin(rng):
    X = rng.normal(size=(50, 3))
    one, other = (random_mixture(rng, "full", 2, 3).statistics(X) for _ in range(2))
    assert_allclose((one + other).squares.sum(axis=(0, 1)), 2 * X.T @ X, atol=1e-4)
    with pytest.raises(ValueError, match="cannot add statistics of shapes"):
        one + random_mixture(rng, "diag", 2, 3).statistics(X)
    with pytest.raises(ValueError, match="squared_deviations has shape"):
        random_mixture(rng, "full", 2, 3).reestimate(replace(one, squared_deviations=one.origin))


def test_a_set_may_mix_the_types(rng):
    models = [random_mixture(rng, kind, 3, 4) for kind in rng.choice(COVARIANCE_TYPES, 12)]
    X = rng.normal(size=(70, 4))
    assert_allclose(ModelSet(models).score(X), [70 * m.score(X) for m in models], rtol=1e-6)


@every_type
@pytest.mark.parametrize("before", COVARIANCE_TYPES)
def test_refine_can_change_the_type(rng, before, kind):
    X = random_mixture(rng, "full", 2, 3, spread=9).sample(500)[0]
    changed = GMM(2, covariance_type=before).fit(X).set_params(covariance_type=kind).refine(X)
    assert_allclose(changed.covars_, GMM(2, covariance_type=kind).fit(X).covars_, atol=1e-4)


@pytest.mark.parametrize(
    ("covars", "kind", "cause"),
    [
        ([[[1, 2], [2, 1]]], None, r"positive definite; \[0, 0\] is not"),
        ([[[1, 0.5], [0, 1]]], None, "symmetric"),
        ([[[1, np.nan], [np.nan, 1]]], None, "finite"),
        ([[[1, 0], [0, -1]]], None, "positive"),
        ([[1, 0], [0, 1]], None, "for covariance_type='diag'"),
        ([[1, 1]], "round", "covariance_type must be one of"),
    ],
)
def test_bad_covariances_are_named(covars, kind, cause):
    with pytest.raises(ValueError, match=cause):
        GMM.from_parameters([1], [[0, 0]], covars, covariance_type=kind)
