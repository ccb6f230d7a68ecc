import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from hmmcore import GMM
from tests.hmmcore.reference import log, normalised, random_model


def test_a_long_sample_has_the_models_transitions(rng):
    reference = random_model(rng, 3, 2, 2, "ring")
    _, states = reference.build().sample(30_000)
    moves = np.bincount(3 * states[:-1] + states[1:], minlength=9).reshape(3, 3)
    assert_array_equal(moves > 0, reference.transmat > 0)
    assert_allclose(normalised(moves), reference.transmat, atol=0.02)


def test_paths_are_drawn_given_that_they_end_in_an_end_state(rng):
    reference = random_model(rng, 3, 1, 1, "left-right")
    model, paths = reference.build(), reference.every_path(5)
    moves = log(reference.transmat)[paths[:, :-1], paths[:, 1:]].sum(1)
    expected = softmax(
        log(reference.startprob)[paths[:, 0]] + moves + reference.log_end[paths[:, -1]]
    )
    drawn = [np.ravel_multi_index(model.sample(5, rng)[1], (3,) * 5) for _ in range(3000)]
    assert (expected[drawn] > 0).all()
    assert_allclose(np.bincount(drawn, minlength=len(paths)) / 3000, expected, atol=0.03)
    with pytest.raises(ValueError, match="no path of 2 frames"):
        model.sample(2)


def test_a_mixture_sample_has_its_moments_and_repeats_with_the_seed():
    model = GMM.from_parameters(
        [0.2, 0, 0.8], [[-3, 1], [0, 0], [4, 2]], [[1, 4], [1, 1], [0.25, 9]]
    )
    X, components = model.sample(40_000)
    assert_allclose(np.bincount(components) / len(X), model.weights_, atol=0.01)
    for component in (0, 2):
        assert_allclose(X[components == component].mean(0), model.means_[component], atol=0.1)
        assert_allclose(X[components == component].var(0), model.covars_[component], rtol=0.06)
    assert_array_equal(model.sample(5, 1)[0], model.sample(5, 1)[0])
    assert not np.array_equal(model.sample(5, 1)[0], model.sample(5, 2)[0])
