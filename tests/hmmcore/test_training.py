from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmmcore import GMM, GMMHMM
from tests.hmmcore.reference import (
    Reference,
    assert_usable,
    bits,
    normalised,
    phrase_takes,
    random_model,
)


def assert_same_model(model, reference, tolerance):
    for name in ("startprob", "transmat", "weights", "means", "covars"):
        assert_allclose(
            getattr(model, f"{name}_"), getattr(reference, name), atol=tolerance, err_msg=name
        )


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("topology", ["left-right", "ergodic", "ring"])
def test_baum_welch_follows_the_reference(rng, topology):
    X, lengths = phrase_takes(rng)
    reference = random_model(rng, 3, 2, 4, topology)
    model = (
        reference.build().set_params(max_iter=4, tol=None, variance_floor=0.1).refine(X, lengths)
    )
    for recorded in model.report_.log_likelihoods:
        sums = reference.statistics(X, lengths)
        assert recorded == pytest.approx(sums["log_likelihood"], rel=1e-6)
        reference = reference.updated(sums, 0.1 * X.var(0))
    assert model.n_iter_ == 4
    assert_same_model(model, reference, 1e-3)


@pytest.mark.usefixtures("every_instruction_set")
def test_pruning_follows_the_published_steps(rng):
    X, lengths = phrase_takes(rng, sounds=3)
    start = GMMHMM(3, 8, max_iter=1, variance_floor=0.1).fit(X, lengths)
    model = start.set_params(prune_threshold=0.12, max_iter=100, tol=1e30).refine(X, lengths)

    reference, removals, iteration, last_change = Reference.of(start), [], 0, 5
    while iteration < last_change + 5:
        iteration += 1
        sums = reference.statistics(X, lengths)
        shares = np.where(reference.weights > 0, normalised(sums["counts"]), np.inf)
        if iteration > 5 and shares.min() < 0.12:
            weakest = np.unravel_index(shares.argmin(), shares.shape)
            removals.append((iteration, *weakest, pytest.approx(shares.min(), abs=1e-4)))
            weights = reference.weights.copy()
            weights[weakest] = 0
            reference = replace(reference, weights=normalised(weights))
            sums, last_change = reference.statistics(X, lengths), iteration
        reference = reference.updated(sums, 0.1 * X.var(0))

    assert len(removals) > 5
    assert [tuple(removal) for removal in model.report_.pruned] == removals
    assert (model.n_iter_, model.converged_) == (iteration, True)
    assert_array_equal(model.weights_ == 0, reference.weights == 0)
    assert_same_model(model, reference, 5e-3)


def test_a_state_keeps_its_last_component(rng):
    model = GMMHMM(3, 4, prune_threshold=1.0).fit(*phrase_takes(rng))
    assert_array_equal((model.weights_ > 0).sum(1), 1)
    assert [removal.iteration for removal in model.report_.pruned] == list(range(6, 15))


def test_nothing_is_pruned_by_default(rng):
    model = GMMHMM(3, 8).fit(*phrase_takes(rng))
    assert (model.weights_ > 0).all()
    assert model.report_.pruned == ()


@pytest.mark.parametrize("init", ["kmeans", "lbg"])
@pytest.mark.parametrize("topology", ["left-right", "ergodic"])
def test_likelihood_never_falls(rng, init, topology):
    X, lengths = phrase_takes(rng)
    model = GMMHMM(4, 3, topology=topology, init=init, max_iter=30, tol=None).fit(X, lengths)
    history = [*model.report_.log_likelihoods, model.score(X, lengths)]
    assert len(history) == 31
    assert np.diff(history).min() > -1e-3
    assert history[-1] > history[0]


@pytest.mark.parametrize("init", ["kmeans", "lbg"])
def test_recovers_the_model_that_made_the_data(rng, init):
    truth = random_model(rng, 3, 1, 4, spread=4)
    model = GMMHMM(3, 1, topology="ergodic", init=init).fit(truth.build().sample(20_000)[0])
    order = [((model.means_ - mean) ** 2).sum(axis=(1, 2)).argmin() for mean in truth.means]
    assert_allclose(model.means_[order], truth.means, atol=0.08)
    assert_allclose(model.covars_[order], truth.covars, rtol=0.08)
    assert_allclose(model.transmat_[np.ix_(order, order)], truth.transmat, atol=0.03)


def test_several_starts_keep_the_likeliest(rng):
    X, seeds = rng.normal(size=(300, 2)), np.random.default_rng(3)
    each = [GMM(7, max_iter=5, random_state=seeds).fit(X) for _ in range(6)]
    best = max(each, key=lambda model: model.score(X))
    assert best is not each[0]
    model = GMM(7, max_iter=5, n_init=6, random_state=3).fit(X)
    assert (bits(model), model.report_) == (bits(best), best.report_)


def test_held_means_are_what_variances_are_measured_from(rng):
    X = rng.normal(3, 1, (200, 2))
    model = GMM(1, fixed={"means": [[0, 1]]}).fit(X)
    assert_array_equal(model.means_, [[0, 1]])
    assert_allclose(model.covars_[0], ((X - [0, 1]) ** 2).mean(0), rtol=1e-6)
    assert_array_equal(GMM(2, fixed={"weights": [0.25, 0.75]}).fit(X).weights_, [0.25, 0.75])
    with pytest.raises(ValueError, match="means must have shape"):
        GMM(2, fixed={"means": [[0, 1]]}).fit(X)
    with pytest.raises(ValueError, match="cannot be fixed"):
        GMM(2, fixed="weights", prune_threshold=0.1).fit(X)


def test_states_may_have_their_own_component_counts(rng):
    model = GMMHMM(3, [1, 4, 2]).fit(*phrase_takes(rng))
    assert_array_equal((model.weights_ > 0).sum(1), [1, 4, 2])


@pytest.mark.parametrize(("topology", "ends"), [("skips", [3]), ("ring", [0, 1, 2, 3])])
def test_a_given_topology_keeps_its_zeros(rng, topology, ends):
    allowed = random_model(rng, 4, 1, 1, topology).transmat > 0
    model = GMMHMM(4, 2, topology=allowed).fit(*phrase_takes(rng))
    assert_usable(model)
    assert_array_equal(model.transmat_ > 0, allowed)
    assert_array_equal(model.end_states_, ends)


def test_min_covar_is_an_absolute_floor_for_each_feature(rng):
    least = np.array([0, 5, 0, 7.0])
    covars = GMMHMM(6, 1, min_covar=least).fit(*phrase_takes(rng)).covars_
    assert_array_equal(covars[..., [1, 3]], np.broadcast_to([5, 7.0], (6, 1, 2)))
    assert covars[..., [0, 2]].max() < 2


def test_statistics_add(rng):
    X, lengths = phrase_takes(rng)
    model = GMMHMM(3, 2).fit(X, lengths)
    whole = model.statistics(X, lengths)
    summed = sum(model.statistics(take) for take in np.split(X, np.cumsum(lengths)[:-1]))
    for name in [*vars(whole), "sums", "squares"]:
        assert_allclose(getattr(summed, name), getattr(whole, name), atol=1e-9, err_msg=name)


def test_statistics_of_different_models_add_about_one_origin(rng):
    X = rng.normal(size=(50, 2))
    one, other = (random_model(rng, 2, 2, 2).build().statistics(X) for _ in range(2))
    assert_allclose((one + other).sums, one.sums + other.sums)
    assert_allclose((one + other).squares, one.squares + other.squares)
    with pytest.raises(ValueError, match="cannot add statistics of shapes"):
        one + random_model(rng, 2, 1, 2).build().statistics(X)


def test_reestimate_is_one_iteration_with_the_same_floor(rng):
    X, lengths = phrase_takes(rng)
    model = GMMHMM(3, 2, max_iter=1, variance_floor=0.5).fit(X + 1e7, lengths)
    stepped = model.reestimate(model.statistics(X + 1e7, lengths))
    assert_same_model(stepped, Reference.of(model.refine(X + 1e7, lengths)), 1e-5)


def test_batches_train_the_same_model_as_one_array(rng):
    X, lengths = phrase_takes(rng)
    cut = lengths[:2].sum()
    streamed = GMMHMM(3, 2).fit_batches(
        lambda: iter([(X[:cut], lengths[:2]), (X[cut:], lengths[2:])])
    )
    assert_same_model(streamed, Reference.of(GMMHMM(3, 2).fit(X, lengths)), 1e-4)
    streamed = GMM(3).fit_batches(lambda: np.array_split(X, 4))
    assert_allclose(streamed.means_, GMM(3).fit(X).means_, atol=1e-4)


def test_batches_that_run_dry_are_refused(rng):
    once = iter(rng.normal(size=(3, 20, 2)))
    with pytest.raises(ValueError, match="same on every pass"):
        GMM(2).fit_batches(lambda: once)
    with pytest.raises(ValueError, match="no batches"):
        GMM(2).fit_batches(list)
    with pytest.raises(ValueError, match="takes a function"):
        GMM(2).fit_batches([np.eye(3)])


@pytest.mark.parametrize("relevance", [0, 4, 1e9])
def test_map_adaptation_moves_only_the_means(rng, relevance):
    X, lengths = phrase_takes(rng)
    reference = random_model(rng, 3, 3, 4, "left-right", pruned=True)
    prior, sums = reference.build(), reference.statistics(X, lengths)
    weight = sums["counts"][..., None] + relevance
    expected = reference.means.copy()
    np.divide(sums["sums"] + relevance * reference.means, weight, out=expected, where=weight > 0)

    adapted = prior.adapt(X, lengths, relevance=relevance)
    assert_same_model(adapted, replace(reference, means=expected), 1e-4)
    assert bits(prior.adapt(prior.statistics(X, lengths), relevance=relevance)) == bits(adapted)
    assert bits(prior) == bits(reference.build())
    assert_array_equal(adapted.end_states_, [2])


def test_map_adaptation_can_use_another_models_alignment(rng):
    X, prior = rng.normal(2, 1, (80, 3)), random_model(rng, 1, 4, 3).build()
    sums = prior.adapt(X).statistics(X)
    expected = (sums.sums + 4 * prior.means_) / (sums.counts[..., None] + 4)
    assert_allclose(prior.adapt(sums).means_, expected)
