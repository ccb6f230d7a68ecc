"""One model at a time against the faster of hmmlearn's two implementations, in many shapes."""

import copy
import logging
import os
import statistics
import timeit
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hmmcore
from tests.hmmcore.peers import FAMILIES, random_peer

METHODS = ("score", "decode", "predict_proba", "fit")
ITERATIONS = 2
TRIAL_FRAMES = 1000  # on which hmmlearn's faster implementation is chosen
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:hmmlearn")


class Shape(NamedTuple):
    family: str
    states: int
    width: int  # features or symbols
    frames: int
    topology: str = "ergodic"
    n_mix: int | None = None  # None is hmmlearn's GaussianHMM, which is quicker than its GMMHMM
    sequences: int = 1

    def __str__(self):
        size = f"{self.states} x {self.n_mix or 1} x {self.width}"
        return f"{self.family}, {self.topology} {size}, {self.sequences} x {self.frames:,} frames"


def run_ours(model, method, X, lengths):
    if method == "fit":
        return model.refine(X, lengths).report_.log_likelihoods
    return getattr(model, method)(X, lengths)


def run_peer(peer, method, X, lengths):
    if method == "fit":
        return list(copy.copy(peer).fit(X, lengths).monitor_.history)
    return getattr(peer, method)(X, lengths)


def faster_implementation(peer, method, X):
    """And its time for a frame. None if both fail, as a fit does on few frames of many features."""
    trials, part = [], X[:TRIAL_FRAMES]
    for name in ["log"] if method == "decode" else ["log", "scaling"]:  # Viterbi has one form
        candidate = copy.deepcopy(peer).set_params(implementation=name)
        with suppress(ValueError):
            call = partial(run_peer, candidate, method, part, None)
            trials.append((min(timeit.repeat(call, number=1, repeat=2)) / len(part), candidate))
    return min(trials, key=lambda trial: trial[0], default=None)


def assert_same_answer(method, ours, theirs):
    if method == "predict_proba":
        assert_allclose(ours, theirs, atol=2e-3)
    elif method == "score":
        assert ours == pytest.approx(theirs, rel=1e-6, abs=1e-3)
    else:
        assert ours[0] == pytest.approx(theirs[0], rel=1e-6, abs=1e-3)
    if method == "decode":
        assert np.mean(ours[1] != theirs[1]) < 0.1  # paths tie where symbols repeat
    if method == "fit":  # the floors and priors differ, and tests/hmmcore compares the updates
        assert len(ours) == len(theirs) == ITERATIONS
        assert ours[1] > ours[0]


def race_shape(race, shape, methods=METHODS, seed=0):
    """Yields (instruction set, ratio, what was timed)."""
    family, states, width, frames, topology, n_mix, sequences = shape
    peer = random_peer(np.random.default_rng(seed), family, states, width, topology, n_mix=n_mix)
    peer.set_params(n_iter=ITERATIONS)
    model = hmmcore.from_fitted(peer).set_params(max_iter=ITERATIONS, tol=None)
    lengths = [frames] * sequences
    X = np.concatenate([model.sample(length)[0] for length in lengths])
    for method in methods:
        if (trial := faster_implementation(peer, method, X)) is None:
            race.note(f"{method}, {shape}", "hmmlearn fails")
            continue
        seconds, fastest = trial[0] * len(X), trial[1]
        name, ours = (
            f"hmmlearn, {fastest.implementation}",
            partial(run_ours, model, method, X, lengths),
        )
        rounds = int(np.clip(0.15 / seconds, 1 if seconds > 1 else 2, 20))
        peers = {name: partial(run_peer, fastest, method, X, lengths)}
        outcome = race(f"{method}, {shape}", ours, peers, targets={name: 2}, rounds=rounds)
        for side in ["ours", *race.on_slower_kernels(outcome, ours, rounds=rounds)]:
            assert_same_answer(method, outcome.results[side], outcome.results[name])
            kernels = hmmcore.instruction_set() if side == "ours" else side
            yield kernels, outcome.ratio(name, side), f"{method}, {shape}"


def race_shapes(race, title, shapes, **options):
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    results = defaultdict(list)
    for shape in shapes:
        for kernels, ratio, label in race_shape(race, shape, **options):
            results[kernels].append((ratio, label))
    for kernels, rows in results.items():
        mean, (least, label) = statistics.geometric_mean(ratio for ratio, _ in rows), min(rows)
        race.note(
            f"{title}, {kernels}", f"geometric mean {mean:.1f}x, least {least:.1f}x ({label})"
        )


def test_smallest(race):
    race_shapes(
        race, "smallest", [Shape(name, 2, 1 + (name == "categorical"), 50) for name in FAMILIES]
    )


def test_largest(race):
    """In 100 sequences, since hmmlearn would need 30 GB for one."""
    race_shapes(race, "largest", [Shape("diag", 64, 60, 10_000, sequences=100)], methods=["score"])


def test_corners(race):
    sizes = [(3, None, 1), (3, None, 60), (3, 16, 1), (3, 16, 60), (64, None, 1), (64, None, 60)]
    shapes = [Shape("diag", states, width, 20_000, n_mix=n_mix) for states, n_mix, width in sizes]
    shapes += [Shape("full", 2, 60, 20_000), Shape("full", 64, 60, 5000)]
    race_shapes(race, "corners", shapes, methods=METHODS[:3])


def test_topologies(race):
    """With one Gaussian of one feature the recursion is all the work: the hardest case for us."""
    chains = [(3, "left-right"), (5, "skips"), (9, "left-right"), (3, "ring"), (12, "holes")]
    shapes = [Shape("diag", states, 1, 100_000, topology) for states, topology in chains]
    race_shapes(race, "topologies", [*shapes, Shape("diag", 3, 1, 100, "left-right", None, 1000)])


def test_random_shapes(race):
    """Other shapes on every run, unless SEED is set. Frames are cut to what hmmlearn can bear."""
    seed = int(os.environ.get("SEED") or np.random.default_rng().integers(10**6))
    rng, shapes = np.random.default_rng(seed), []

    def between(low, high):
        return round(np.exp(rng.uniform(np.log(low), np.log(high))))

    for family in FAMILIES * 4:
        states, width = between(2, 64), between(1 + (family == "categorical"), 60)
        n_mix = between(2, 8) if family in FAMILIES[:4] and rng.random() < 0.25 else None
        work = states * (states + (n_mix or 1) * width * (width // 4 + 1) + 30)
        frames, sequences = between(50, max(min(2e7 / work, 1e6), 51)), int(rng.choice([1, 1, 10]))
        topology = str(rng.choice(["ergodic", "ergodic", "left-right", "skips", "ring", "holes"]))
        length = max(frames // sequences, 50)
        shapes.append(Shape(family, states, width, length, topology, n_mix, sequences))
    race_shapes(race, f"{len(shapes)} random shapes, seed {seed}", shapes, seed=seed)
