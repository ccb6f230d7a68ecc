import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmmcore import GMM, ModelSet
from tests.hmmcore.reference import TOPOLOGIES, random_model


@pytest.mark.usefixtures("every_instruction_set")
@pytest.mark.parametrize("count", [1, 2, 90])
def test_scores_models_of_every_size_and_topology(rng, count):
    references = [
        random_model(
            rng, rng.integers(1, 21), rng.integers(1, 9), 7, rng.choice(TOPOLOGIES), pruned=True
        )
        for _ in range(count)
    ]
    X = rng.normal(size=(270, 7))
    scores = ModelSet(reference.build() for reference in references).score(X)
    assert_allclose(scores, [reference.score(X) for reference in references], rtol=1e-6)


@pytest.mark.usefixtures("every_instruction_set")
def test_agrees_with_hmmlearn(rng):
    references = [
        replace(random_model(rng, 6, 5, 25, "left-right"), end_states=None) for _ in range(45)
    ]
    X = rng.normal(size=(128, 25))
    scores = ModelSet([reference.build() for reference in references]).score(X)
    assert_allclose(
        scores, [reference.in_hmmlearn().score(X) for reference in references], rtol=1e-6
    )


def test_a_sequence_scores_the_same_alone_and_in_a_batch(rng):
    models = ModelSet([random_model(rng, 6, 8, 30, "left-right").build() for _ in range(50)])
    lengths = rng.integers(4, 400, 70)
    X = rng.normal(size=(lengths.sum(), 30))
    alone = [models.score(take) for take in np.split(X, np.cumsum(lengths)[:-1])]
    assert_array_equal(models.score(X, lengths), alone)


def test_a_model_that_cannot_finish_does_not_touch_its_neighbours(rng):
    short, long = (random_model(rng, states, 2, 3, "left-right") for states in (2, 9))
    X = rng.normal(size=(5, 3))
    scores = ModelSet([long.build(), short.build(), long.build()]).score(X)
    assert_allclose(scores, [-np.inf, short.score(X), -np.inf], rtol=1e-6)


def test_models_in_far_different_places_and_units(rng):
    places = [(0, 1), (1e8, 1), (0, 1e-20), (-3e30, 1e25)]
    models = [GMM(3).fit(rng.normal(offset, scale, (200, 4))) for offset, scale in places]
    for index, (offset, scale) in enumerate(places):
        X = rng.normal(offset, scale, (50, 4))
        scores = ModelSet(models).score(X)
        assert scores.argmax() == index
        assert scores[index] == pytest.approx(50 * models[index].score(X), abs=1e-2)


def test_is_a_snapshot_that_can_be_pickled(rng):
    X = rng.normal(size=(100, 2))
    model = GMM(2).fit(X)
    models = ModelSet([model, model])
    before = models.score(X)
    model.fit(X + 5)
    assert_array_equal(pickle.loads(pickle.dumps(models)).score(X), before)
    assert len(models) == 2


def test_refuses_what_it_cannot_score(rng):
    narrow, wide = (random_model(rng, 2, 2, features).build() for features in (2, 3))
    for models, cause in [
        ([], "at least one model"),
        (narrow, "list of models"),
        ([narrow, wide], r"same features, got widths \[2, 3\]"),
        ([narrow, "model"], "model 1 is a str"),
        ([narrow, GMM()], "not fitted"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ModelSet(models)
