"""One ergodic model on 100,000 frames. hmmlearn needs several minutes for these."""

import statistics
from functools import partial

import hmmlearn.hmm
import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.hmmcore.reference import random_model

CORNERS = [
    (states, n_mix, features) for states in (3, 64) for n_mix in (1, 16) for features in (1, 60)
]
SHAPES = [*CORNERS, (5, 2, 3), (9, 1, 13), (12, 4, 13), (23, 1, 2)]


def in_hmmlearn(reference, implementation):
    states, n_mix, features = reference.means.shape
    if n_mix > 1:
        return reference.in_hmmlearn(implementation=implementation)
    peer = hmmlearn.hmm.GaussianHMM(states, implementation=implementation)
    peer.n_features, peer.startprob_, peer.transmat_ = (
        features,
        reference.startprob,
        reference.transmat,
    )
    peer.means_, peer.covars_ = reference.means[:, 0], reference.covars[:, 0]
    return peer


def assert_same_answer(method, ours, theirs):
    if method == "score":
        assert ours == pytest.approx(theirs, rel=1e-6)
    elif method == "decode":
        assert ours[0] == pytest.approx(theirs[0], rel=1e-6)
        assert np.mean(ours[1] != theirs[1]) < 1e-3  # paths can tie within rounding
    else:
        assert_allclose(ours, theirs, atol=1e-3)


def test_ergodic_models(race):
    ratios = []
    for shape in SHAPES:
        reference = random_model(np.random.default_rng(0), *shape)
        model = reference.build()
        X, _ = model.sample(100_000)
        for method in ("score", "decode", "predict_proba"):
            # hmmlearn has one Viterbi for both of its implementations.
            kinds = ["log"] if method == "decode" else ["log", "scaling"]
            peers = {
                f"hmmlearn, {kind}": partial(getattr(in_hmmlearn(reference, kind), method), X)
                for kind in kinds
            }
            outcome = race(
                "{}, ergodic {} x {} x {}".format(method, *shape),
                partial(getattr(model, method), X),
                peers,
                targets=dict.fromkeys(peers, 2),
            )
            assert_same_answer(method, outcome.results["ours"], outcome.results["hmmlearn, log"])
            ratios.append(min(map(outcome.ratio, peers)))
    mean = statistics.geometric_mean(ratios)
    race.note(
        "ergodic models against the faster hmmlearn",
        f"least {min(ratios):.1f}x (target 2), geometric mean {mean:.1f}x (target 10)",
    )
