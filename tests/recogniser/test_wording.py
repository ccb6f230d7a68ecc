"""Telling whether different people say the same words."""

import itertools

import numpy as np
import pytest

from speakerid.recogniser.spotter.model import Spotter
from speakerid.recogniser.spotter.wording import likeness
from speakerid.synthetic import OTHER_PHRASE, Voice
from tests.recogniser.test_front_end import envelope


def test_the_same_words_are_more_alike_than_others_whoever_says_them():
    same, other = (
        Spotter({}).sketches([envelope(Voice.from_seed(seed).say(*words)) for seed in range(4)])
        for words in ([], [OTHER_PHRASE])
    )
    with_others = (likeness(same, same).sum(axis=1) - 1) / 3
    assert (with_others > likeness(same, other).mean(axis=1) + 0.1).all()


def test_likeness_is_the_best_of_all_paths(monkeypatch):
    monkeypatch.setattr("speakerid.recogniser.spotter.wording._POINTS", 5)
    one, other = np.random.default_rng(0).standard_normal((2, 1, 5, 3), np.float32)

    def best(cosines):
        paths = itertools.product(range(5), repeat=5)
        return max(
            cosines[range(5), path].sum() - 0.3 * (path[0] + 4 - path[-1])
            for path in paths
            if set(np.diff(path)) <= {0, 1, 2}
        )

    cosines = one[0] @ other[0].T
    assert likeness(one, other)[0, 0] == pytest.approx((best(cosines) + best(cosines.T)) / 10)
