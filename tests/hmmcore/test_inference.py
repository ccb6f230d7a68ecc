"""Scores, paths, posteriors and statistics against three oracles, on every instruction set."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from hmmcore import GMMHMM
from tests.hmmcore.reference import TOPOLOGIES, Reference, random_model

pytestmark = pytest.mark.usefixtures("every_instruction_set")


def assert_agrees(reference, X, lengths, tolerance=2e-4):
    model, takes = reference.build(), np.split(X, np.cumsum(lengths)[:-1])
    expected, statistics = reference.statistics(X, lengths), model.statistics(X, lengths)
    total = pytest.approx(expected.pop("log_likelihood"), rel=1e-6, abs=tolerance)
    assert statistics.log_likelihood == total
    for name, value in expected.items():
        scale = abs(value).max()
        assert_allclose(getattr(statistics, name), value, atol=tolerance * scale, err_msg=name)
    assert model.score(X, lengths) == total

    score, posteriors = model.score_samples(X, lengths)
    assert score == total
    wanted = np.concatenate([reference.forward_backward(take)[1] for take in takes])
    assert_allclose(posteriors, wanted, atol=tolerance)

    # Paths can tie within rounding, so compare what the path is worth.
    best = pytest.approx(sum(map(reference.best_score, takes)), rel=1e-6, abs=tolerance)
    score, path = model.decode(X, lengths)
    paths = np.split(path, np.cumsum(lengths)[:-1])
    assert score == best
    assert (
        sum(reference.path_scores(x, p[None])[0] for x, p in zip(takes, paths, strict=True)) == best
    )


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize(("states", "frames"), [(1, 1), (2, 2), (3, 7), (4, 5)])
def test_agrees_with_enumerating_every_path(rng, topology, states, frames):
    reference = random_model(rng, states, 2, 3, topology)
    model, X = reference.build(), rng.normal(size=(frames, 3))
    paths = reference.every_path(frames)
    scores = reference.path_scores(X, paths)
    chances = np.exp(scores - logsumexp(scores))
    visits = np.eye(states)[paths]

    assert model.score(X) == pytest.approx(logsumexp(scores), abs=1e-5)
    assert model.decode(X)[0] == pytest.approx(scores.max(), abs=1e-5)
    assert_array_equal(model.predict(X), paths[scores.argmax()])
    assert_allclose(model.predict_proba(X), np.einsum("p,pts->ts", chances, visits), atol=1e-5)
    uses = np.einsum("p,pti,ptj->ij", chances, visits[:, :-1], visits[:, 1:])
    assert_allclose(model.statistics(X).transitions, uses, atol=1e-5)


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize(
    ("states", "n_mix", "features"),
    [
        (1, 13, 65),
        (2, 1, 1),
        (3, 7, 17),
        (6, 5, 25),
        (9, 2, 8),
        (16, 3, 4),
        (17, 1, 33),
        (35, 2, 3),
    ],
)
def test_agrees_with_float64_numpy(rng, topology, states, n_mix, features):
    reference = random_model(rng, states, n_mix, features, topology, pruned=True)
    lengths = [states, 257, 47]
    assert_agrees(reference, rng.normal(size=(sum(lengths), features)), lengths)


@pytest.mark.parametrize("topology", ["left-right", "ergodic"])
def test_every_length_near_a_vector_or_block_edge(rng, topology):
    lengths = [3, 4, 5, 8, 9, 15, 16, 17, 32, 33, 48, 49, 64, 65, 255, 256, 512, 513, 800]
    assert_agrees(random_model(rng, 3, 6, 2, topology), rng.normal(size=(sum(lengths), 2)), lengths)


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_states_that_fall_far_behind_can_still_win(rng, topology):
    """Emissions differ by hundreds of nats, where scaled probabilities would lose whole states."""
    reference = random_model(rng, 5, 1, 4, topology, spread=8)
    X = reference.means[np.repeat([4, 0, 3, 1, 2, 0], 12), 0] + rng.normal(size=(72, 4))
    assert_agrees(reference, X, [72], tolerance=2e-3)


@pytest.mark.parametrize("topology", ["left-right", "ring", "sparse", "holes", "faint"])
@pytest.mark.parametrize("states", [4, 19])
def test_blocks_may_pass_in_and_out_of_the_log_domain(rng, topology, states):
    """Some blocks suit scaled probabilities. Outliers spoil others, at their edges and within."""
    reference = random_model(rng, states, 1, 1, topology)
    X = rng.normal(size=(3100, 1))
    X[[511, 1024, 1400, 1401, 2046, 2800], 0] = 25, -25, 30, -30, 25, 18
    assert_agrees(reference, X, [2400, 700], tolerance=5e-5)


@pytest.mark.parametrize("topology", ["ring", "holes"])
@pytest.mark.parametrize("states", [4, 19])
def test_outliers_at_the_edges_of_sequences(rng, topology, states):
    reference = random_model(rng, states, 1, 1, topology, spread=2)
    lengths = [1, 2, 3, 40, 256, 257, 258]
    for frame in (0, 1, -2, -1):
        sequences = [rng.normal(size=(length, 1)) for length in lengths]
        for sequence in sequences:
            sequence[frame % len(sequence)] = 30
        assert_agrees(reference, np.concatenate(sequences), lengths, tolerance=2e-4)


@pytest.mark.parametrize("frame", [0, 1, 300, 509, 510, 511, 512, 1097, 1098])
def test_underflow_near_the_edge_of_a_block(frame):
    """Two frames are far from the narrow state that explains all the others."""
    reference = Reference(
        np.full(3, 1 / 3),
        (np.eye(3) + np.roll(np.eye(3), 1, axis=1)) / 2,
        np.ones((3, 1)),
        np.array([0.0, 15.0, 30.0]).reshape(3, 1, 1),
        np.array([100.0, 0.1, 1.0]).reshape(3, 1, 1),
    )
    X = np.full((1100, 1), 15.0)
    X[[frame, frame + 1], 0] = 0, 30
    assert_agrees(reference, X, [1100], tolerance=2e-4)


@pytest.mark.parametrize("least", [1e-11, 1e-13, 1e-40, 1e-300])
def test_tiny_transitions_and_starts_are_exact(rng, least):
    reference = replace(
        random_model(rng, 2, 1, 1),
        startprob=np.array([1, least]),
        transmat=np.array([[1, least], [least, 1]]),
        means=np.array([0.0, 14.0]).reshape(2, 1, 1),
        end_states=np.array([0]),
    )
    assert_agrees(reference, 14.0 * (rng.random((300, 1)) < 0.6), [300], tolerance=1e-3)


def test_narrow_gaussians_far_apart_keep_their_precision(rng):
    """In one float32 frame of reference, these means could not be told from their neighbours."""
    reference = random_model(rng, 3, 2, 5, spread=1e9)
    X, _ = reference.build().sample(300)
    assert_agrees(reference, X, [300])
    updated = reference.build().set_params(variance_floor=0).statistics(X)
    nearest = ((X[:, None, None] - reference.means) ** 2).sum(3).reshape(300, -1).argmin(1)
    expected = ((X[nearest == 0] - reference.means[0, 0]) ** 2).sum(0)
    assert_allclose(updated.squared_deviations[0, 0], expected, rtol=1e-5)


def test_gaussians_of_wildly_different_widths(rng):
    reference = random_model(rng, 2, 2, 3)
    widths = np.array([1e-30, 1e-8, 1.0, 1e25]).reshape(2, 2, 1)
    reference = replace(
        reference, means=reference.means * widths, covars=reference.covars * widths**2
    )
    X, _ = reference.build().sample(100)
    assert reference.build().score(X) == pytest.approx(reference.score(X), abs=1e-2)


@pytest.mark.parametrize("implementation", ["log", "scaling"])
@pytest.mark.parametrize("topology", ["left-right", "ergodic"])
def test_agrees_with_hmmlearn(rng, topology, implementation):
    reference = replace(random_model(rng, 4, 3, 5, topology), end_states=None)
    model, peer = reference.build(), reference.in_hmmlearn(implementation=implementation, n_iter=1)
    lengths = [40, 300, 25]
    X = np.concatenate([model.sample(length, length)[0] for length in lengths])

    assert model.score(X, lengths) == pytest.approx(peer.score(X, lengths), rel=1e-6)
    assert model.decode(X, lengths)[0] == pytest.approx(peer.decode(X, lengths)[0], rel=1e-6)
    assert_array_equal(model.predict(X, lengths), peer.predict(X, lengths))
    assert_allclose(model.predict_proba(X, lengths), peer.predict_proba(X, lengths), atol=1e-4)

    # Not variances: hmmlearn centres them on the means of the iteration before.
    ours = model.reestimate(model.statistics(X, lengths))
    peer.fit(X, lengths)
    for name in ("startprob_", "transmat_", "weights_", "means_"):
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-4, err_msg=name)


def test_a_sequence_too_short_to_end_is_impossible(rng):
    model, X = random_model(rng, 6, 2, 3, "left-right").build(), rng.normal(size=(5, 3))
    assert model.score(X) == -np.inf
    for method in (model.decode, model.predict_proba, model.statistics, model.adapt, model.refine):
        with pytest.raises(ValueError, match="5 frames: it is too short"):
            method(X)


def test_one_frame_cannot_start_in_one_state_and_end_in_another(rng):
    reference = replace(random_model(rng, 2, 1, 1), startprob=np.eye(2)[0], end_states=[1])
    assert reference.build().score([[0.0]]) == -np.inf


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.float16),
        lambda X: X.astype(np.int16),
        lambda X: X.astype(">f8"),
        lambda X: X.tolist(),
        lambda X: X[::-1].copy()[::-1],
        lambda X: X[:, ::-1].astype(np.float32)[:, ::-1],
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.pad(X, ((0, 0), (1, 1)), constant_values=np.nan)[:, 1:-1],
        lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
        np.ma.masked_invalid,
    ],
)
def test_layout_and_type_do_not_change_the_bits(rng, arrange):
    X = rng.integers(-3, 4, (300, 11)).astype(float)
    fitted, expected = (GMMHMM(3, 2, max_iter=2).fit(frames) for frames in (arrange(X), X))
    assert_array_equal(Reference.of(fitted).covars, expected.covars_)
    assert fitted.score(arrange(X)) == expected.score(X)
