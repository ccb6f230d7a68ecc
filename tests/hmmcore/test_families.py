"""What every emission family must do, against hmmlearn."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

from hmmcore import GMMHMM, CategoricalHMM, ModelSet, PoissonHMM, from_fitted
from tests.hmmcore.peers import FAMILIES, random_peer
from tests.hmmcore.reference import arrays_of, bits

pytestmark = pytest.mark.parametrize("family", FAMILIES)
LENGTHS = [40, 300, 25]


def takes_of(model, lengths=LENGTHS):
    return [model.sample(length)[0] for length in lengths]


def unfitted(family, states, **settings):
    if family in ("categorical", "poisson"):
        return (PoissonHMM if family == "poisson" else CategoricalHMM)(states, **settings)
    return GMMHMM(states, 1, covariance_type=family, **{"topology": "ergodic"} | settings)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize(
    ("states", "width", "topology"),
    [(1, 2, "ergodic"), (2, 1, "ergodic"), (4, 7, "skips"), (5, 18, "ring"), (17, 41, "ergodic")],
)
def test_inference_agrees_with_hmmlearn(rng, family, states, width, topology):
    peer = random_peer(rng, family, states, width, topology, spread=0.5)
    model = from_fitted(peer)
    X = np.concatenate(takes_of(model))
    assert model.score(X, LENGTHS) == pytest.approx(peer.score(X, LENGTHS), rel=1e-6, abs=1e-4)
    ours, theirs = model.decode(X, LENGTHS), peer.decode(X, LENGTHS)
    assert ours[0] == pytest.approx(theirs[0], rel=1e-6)
    assert np.mean(ours[1] != theirs[1]) < 0.05  # symbols repeat, so paths can tie
    assert_allclose(model.predict_proba(X, LENGTHS), peer.predict_proba(X, LENGTHS), atol=1e-4)


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize(("states", "width"), [(3, 3), (2, 19)])
def test_baum_welch_follows_hmmlearn(rng, family, states, width):
    peer = random_peer(rng, family, states, width, spread=0.5).set_params(n_iter=3)
    start = from_fitted(peer).set_params(max_iter=3, tol=None)
    X = np.concatenate(takes_of(start))
    model, expected = start.refine(X, LENGTHS), from_fitted(peer.fit(X, LENGTHS))
    assert_allclose(model.report_.log_likelihoods, peer.monitor_.history, rtol=1e-6)
    for name, value in arrays_of(model).items():
        assert_allclose(value, getattr(expected, name), atol=2e-4, err_msg=name)
    assert model.aic(X, LENGTHS) == pytest.approx(peer.aic(X, LENGTHS), rel=1e-6)
    assert model.bic(X, LENGTHS) == pytest.approx(peer.bic(X, LENGTHS), rel=1e-6)


def test_a_fresh_fit_is_as_likely_as_the_truth(rng, family):
    peer = random_peer(rng, family, 3, 6, spread=2)
    peer.transmat_ = 0.85 * np.eye(3) + 0.05
    truth = from_fitted(peer)
    X = truth.sample(3000)[0]
    model = unfitted(family, 3).fit(X)
    assert model.score(X) > truth.score(X)
    assert np.diff(model.report_.log_likelihoods).min() > -1e-2


def test_an_ordered_model_learns_its_states_in_order(rng, family):
    """The last state lasts much the longest, which can mislead a start from equal stretches."""
    peer = random_peer(rng, family, 3, 6, "left-right", spread=2)
    peer.transmat_ = np.array([[0.96, 0.04, 0], [0, 0.96, 0.04], [0, 0, 1]])
    truth = from_fitted(peer)
    takes, paths = zip(*(truth.sample(80) for _ in range(20)), strict=True)
    takes, paths = (
        [x for x, p in zip(xs, paths, strict=True) if p[-1] == 2] for xs in (takes, paths)
    )
    model = unfitted(family, 3, topology="left-right", n_init=4).fit(takes)
    assert np.mean(model.predict(takes) == np.concatenate(paths)) > 0.9


def test_a_list_of_sequences_is_the_same_as_lengths(rng, family):
    takes = takes_of(from_fitted(random_peer(rng, family, 2, 3)))
    X, model = np.concatenate(takes), unfitted(family, 2, max_iter=3)
    assert bits(clone(model).fit(takes)) == bits(model.fit(X, LENGTHS))
    for given in (takes, tuple(takes), np.array(takes, object), [x.tolist() for x in takes]):
        assert model.score(given) == model.score(X, LENGTHS)
    assert_array_equal(model.predict(takes), model.predict(X, LENGTHS))
    assert model.score(X[:40].reshape(4, 10, -1)) == model.score(X[:40], [10] * 4)
    assert_array_equal(ModelSet([model]).score(takes), ModelSet([model]).score(X, LENGTHS))
    assert ModelSet([model]).score(takes[:1]).shape == (1, 1)


def test_cross_validation_keeps_sequences_whole(rng, family):
    peer = random_peer(rng, family, 2, 3, spread=3)
    peer.transmat_ = 0.9 * np.eye(2) + 0.05
    takes, model = takes_of(from_fitted(peer), range(100, 106)), unfitted(family, 2, max_iter=20)
    folds = cross_val_score(model, takes, cv=2, error_score="raise")
    assert folds[0] == clone(model).fit(takes[3:]).score(takes[:3])
    assert GridSearchCV(model, {"n_states": [1, 2]}, cv=2).fit(takes).best_params_["n_states"] == 2


def test_each_parameter_can_be_held_while_the_rest_train(rng, family):
    start = from_fitted(random_peer(rng, family, 3, 4)).set_params(max_iter=2)
    takes = takes_of(start)
    trained = [name for name in arrays_of(start) if name != "weights_"]
    for held in trained:
        model = copy.copy(start).set_params(fixed=[held[:-1]])
        stepped = model.reestimate(model.statistics(takes))
        for result in (stepped, model.refine(takes), model.fit(takes)):
            same = [n for n in trained if np.array_equal(getattr(result, n), getattr(start, n))]
            assert same == [held]
        value = getattr(start, held)
        fresh = unfitted(family, 3, fixed={held[:-1]: value}, max_iter=2).fit(takes)
        assert_array_equal(getattr(fresh, held), value)


def test_streaming_trains_the_same_model(rng, family):
    takes = takes_of(from_fitted(random_peer(rng, family, 2, 3)))
    model = unfitted(family, 2, max_iter=4)
    streamed = clone(model).fit_batches(lambda: takes)
    for name, value in arrays_of(model.fit(takes)).items():
        assert_allclose(getattr(streamed, name), value, atol=1e-5, err_msg=name)
    stepped = model.reestimate(sum(map(model.statistics, takes)))
    for name, value in arrays_of(model.set_params(max_iter=1).refine(takes)).items():
        assert_allclose(getattr(stepped, name), value, atol=1e-5, err_msg=name)


@pytest.mark.usefixtures("every_instruction_set")
def test_a_set_scores_as_its_models_do(rng, family):
    peers = [random_peer(rng, family, states, 5) for states in (1, 4, 2, 11, 3)]
    X = from_fitted(peers[1]).sample(300)[0]
    scores = ModelSet(map(from_fitted, peers)).score(X)
    assert_allclose(scores, [peer.score(X) for peer in peers], rtol=1e-6)


def test_filtering_is_smoothing_at_the_last_frame(rng, family):
    peer = random_peer(rng, family, 3, 4)
    model = from_fitted(peer)
    X, live = model.sample(30)[0], model.filter()
    for stop, frame in enumerate(X, 1):
        assert_allclose(live.feed(frame), peer.predict_proba(X[:stop])[-1:], atol=1e-5)
    assert live.log_likelihood == pytest.approx(peer.score(X), rel=1e-6)


def test_files_and_pickles_give_the_same_bits(rng, family, tmp_path):
    takes = takes_of(from_fitted(random_peer(rng, family, 2, 3)))
    model = unfitted(family, 2, fixed={"startprob"}, max_iter=2).fit(takes)
    model.save(tmp_path / "model.json")
    for twin in (type(model).load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (twin.score(takes), twin.report_) == (model.score(takes), model.report_)
        assert bits(twin.refine(takes)) == bits(model.refine(takes))


def test_any_number_of_threads_gives_the_same_bits(rng, family, monkeypatch):
    monkeypatch.setattr("hmmcore.threads.CHUNK_WORK", 1)
    takes = takes_of(from_fitted(random_peer(rng, family, 3, 5)), [500] * 20)
    one, three = (unfitted(family, 3, max_iter=2, n_jobs=jobs).fit(takes) for jobs in (1, 3))
    assert bits(one) == bits(three)


def test_samples_differ_and_a_seed_repeats_the_series(rng, family):
    peer = random_peer(rng, family, 2, 3)
    model, twin = from_fitted(peer), from_fitted(peer)
    first, second = takes_of(model, [20, 20])
    assert not np.array_equal(first, second)
    assert_array_equal(takes_of(twin, [20, 20]), [first, second])
    assert_array_equal(model.sample(20, random_state=0)[0], first)
    assert_array_equal(model.set_params(random_state=7).sample(20)[0], twin.sample(20, 7)[0])


def test_a_long_sample_has_the_models_parameters(rng, family):
    peer = random_peer(rng, family, 2, 3)
    model = from_fitted(peer)
    X = model.sample(20_000)[0]
    refitted = model.set_params(max_iter=1).refine(X)
    for name, value in arrays_of(model).items():
        if name != "startprob_":
            assert_allclose(getattr(refitted, name), value, atol=0.08, err_msg=name)
