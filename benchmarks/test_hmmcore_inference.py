"""One model on 100,000 frames. hmmlearn needs several minutes for these."""

import statistics
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hmmcore
from tests.hmmcore.reference import random_model

FRAMES = 100_000
CORNERS = [
    (states, n_mix, features) for states in (3, 64) for n_mix in (1, 16) for features in (1, 60)
]
SHAPES = [*CORNERS, (5, 2, 3), (9, 1, 13), (12, 4, 13), (23, 1, 2)]


def assert_same_answer(method, ours, theirs):
    if method == "score":
        assert ours == pytest.approx(theirs, rel=1e-6)
    elif method == "decode":
        assert ours[0] == pytest.approx(theirs[0], rel=1e-6)
        assert np.mean(ours[1] != theirs[1]) < 1e-3  # paths can tie within rounding
    else:
        assert_allclose(ours, theirs, atol=1e-3)


def race_methods(race, shape, topology, length=FRAMES, target=None):
    """Our ratios to the faster of hmmlearn's implementations, as (instruction set, ratio)."""
    reference = random_model(np.random.default_rng(0), *shape, topology)
    reference = replace(reference, end_states=None)  # as in hmmlearn
    model, lengths = reference.build(), [length] * (FRAMES // length)
    X = np.concatenate([model.sample(length, seed)[0] for seed in range(len(lengths))])
    size, ratios = " x ".join(map(str, shape)), []
    for method in ("score", "decode", "predict_proba"):
        ours, peers = partial(getattr(model, method), X, lengths), {}
        # hmmlearn has one Viterbi for both of its implementations.
        for kind in ["log"] if method == "decode" else ["log", "scaling"]:
            peer = reference.in_fastest_hmmlearn(kind)
            peers[f"hmmlearn, {kind}"] = partial(getattr(peer, method), X, lengths)
        label = f"{method}, {topology} {size}, sequences of {length:,}"
        outcome = race(label, ours, peers, targets=dict.fromkeys(peers, target))
        for side in ["ours", *(race.on_slower_kernels(outcome, ours) if target else [])]:
            assert_same_answer(method, outcome.results[side], outcome.results["hmmlearn, log"])
            name = hmmcore.instruction_set() if side == "ours" else side
            ratios.append((name, min(outcome.ratio(peer, side) for peer in peers)))
    return ratios


def test_ergodic_models(race):
    by_instruction_set = defaultdict(list)
    for shape in SHAPES:
        for name, ratio in race_methods(race, shape, "ergodic", target=2):
            by_instruction_set[name].append(ratio)
    for name, ratios in by_instruction_set.items():
        race.note(
            f"ergodic models against the faster hmmlearn, {name}",
            f"least {min(ratios):.1f}x, geometric mean {statistics.geometric_mean(ratios):.1f}x; "
            "targets for avx512 2x and 10x",
        )


@pytest.mark.parametrize(
    ("states", "topology", "length"),
    [(3, "ring", FRAMES), (12, "holes", FRAMES), (3, "left-right", 100), (3, "left-right", FRAMES)],
)
def test_other_topologies(race, states, topology, length):
    """With one Gaussian of one feature the recursion is all the work: the hardest case for us."""
    race_methods(race, (states, 1, 1), topology, length)
