"""The recursions on a caller's own log-likelihoods, and filtering."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

from hmmcore import Filter, forward, posteriors, viterbi
from tests.hmmcore.reference import TOPOLOGIES, Reference, log, random_model

pytestmark = pytest.mark.usefixtures("every_instruction_set")
EVEN = [0.5, 0.5], np.full((2, 2), 0.5)


@dataclass(frozen=True)
class Given(Reference):
    def state_scores(self, X):
        return X

    def call(self, function, scores):
        return function(scores, self.startprob, self.transmat, end_states=self.end_states)


def random_chain(rng, states, topology):
    return Given(**vars(random_model(rng, states, 1, 1, topology)))


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_agrees_with_enumerating_every_path(rng, topology):
    chain, scores = random_chain(rng, 3, topology), rng.normal(0, 2, (7, 3))
    scores[3, 0] = scores[5, 1] = -np.inf
    paths = chain.every_path(7)
    worth = chain.path_scores(scores, paths)
    chances, visits = softmax(worth), np.eye(3)[paths]

    assert chain.call(forward, scores) == pytest.approx(logsumexp(worth), abs=1e-5)
    best, path = chain.call(viterbi, scores)
    assert best == pytest.approx(worth.max(), abs=1e-5)
    assert_array_equal(path, paths[worth.argmax()])
    result = chain.call(posteriors, scores)
    assert result.log_likelihood == pytest.approx(logsumexp(worth), abs=1e-5)
    assert_allclose(result.states, np.einsum("p,pts->ts", chances, visits), atol=1e-5)
    uses = np.einsum("p,pti,ptj->ij", chances, visits[:, :-1], visits[:, 1:])
    assert_allclose(result.transitions, uses, atol=1e-5)


@pytest.mark.parametrize("topology", ["left-right", "skips", "ergodic", "holes"])
@pytest.mark.parametrize("states", [*range(1, 10), 12, 13, 16, 17])
def test_every_small_size_over_several_blocks(rng, states, topology):
    """Each of these sizes has loops of its own. One frame spoils a block for scaled messages."""
    chain, scores = random_chain(rng, states, topology), rng.normal(0, 2, (800, states))
    scores[600] *= 60
    total, shares, uses = chain.forward_backward(scores)
    result = chain.call(posteriors, scores)
    assert result.log_likelihood == pytest.approx(total, abs=1e-3)
    assert chain.call(forward, scores) == pytest.approx(total, abs=1e-3)
    assert_allclose(result.states, shares, atol=1e-4)
    assert_allclose(result.transitions, uses, rtol=1e-4, atol=1e-4)
    path = chain.call(viterbi, scores)[1]
    assert chain.path_scores(scores, path[None])[0] == pytest.approx(chain.best_score(scores))


def test_a_large_common_term_costs_no_precision(rng):
    chain, scores = random_chain(rng, 4, "ring"), rng.normal(size=(300, 4))
    plain, moved = (chain.call(posteriors, x) for x in (scores, np.asfortranarray(scores - 1e9)))
    assert_allclose(moved.states, plain.states, atol=1e-5)
    assert moved.log_likelihood + 300e9 == pytest.approx(plain.log_likelihood, abs=1e-2)


def test_sequences_are_a_list_or_have_lengths(rng):
    scores = rng.normal(size=(30, 2)).astype(np.float32)
    chain, parts = ([1, 0], EVEN[1]), np.split(scores, [10])
    expected = pytest.approx(sum(forward(part, *chain) for part in parts))
    assert forward(scores, *chain, [10, 20]) == forward(parts, *chain) == expected
    assert_array_equal(viterbi(parts, *chain)[1][[0, 10]], 0)


@pytest.mark.parametrize("transmat", [EVEN[1], np.eye(2), [[0, 1], [1, 0]]])
@pytest.mark.parametrize("frame", [0, 300, 799])
def test_a_frame_that_no_state_emits_is_impossible(transmat, frame):
    scores = np.zeros((800, 2))
    scores[frame] = -np.inf
    assert forward(scores, EVEN[0], transmat) == -np.inf
    for function in (posteriors, viterbi):
        with pytest.raises(ValueError, match="probability of 0"):
            function(scores, EVEN[0], transmat)


@pytest.mark.parametrize(
    ("scores", "chain", "cause"),
    [
        ([[0, 0], [0, np.nan]], EVEN, "finite or -inf, but has nan in row 1, column 1"),
        ([[np.inf, 0]], EVEN, "finite or -inf"),
        ([[0, 0, 0]], EVEN, "3 columns, but there are 2 states"),
        ([0, 0], EVEN, "log_likelihoods must have shape"),
        ([[0, 0]], (np.log(EVEN[0]), EVEN[1]), "startprob must be finite probabilities"),
        ([[0, 0]], (EVEN[0], np.eye(3)), "transmat must have shape"),
    ],
)
def test_bad_input_is_named(scores, chain, cause):
    for function in (forward, posteriors, viterbi):
        with pytest.raises(ValueError, match=cause):
            function(scores, *chain)


@pytest.mark.parametrize("topology", ["left-right", "ergodic", "ring"])
@pytest.mark.parametrize("states", [3, 6, 19])
def test_filtering_does_not_depend_on_the_chunks(rng, topology, states):
    chain, scores = random_chain(rng, states, topology), rng.normal(0, 3, (700, states))
    alpha = [log(chain.startprob) + scores[0]]
    for row in scores[1:]:
        alpha.append(np.logaddexp.reduce(alpha[-1][:, None] + log(chain.transmat)) + row)
    live = Filter(chain.startprob, chain.transmat)
    shares = [live.feed(chunk) for chunk in np.split(scores, [0, 1, 2, 2, 258, 300])]
    assert_allclose(np.concatenate(shares), softmax(alpha, axis=1), atol=1e-4)
    expected = replace(chain, end_states=None).score(scores)
    assert live.log_likelihood == pytest.approx(expected, abs=1e-3)


def test_a_refused_chunk_leaves_the_filter_where_it_was():
    live, untouched = (Filter([1, 0], [[0.9, 0.1], [0, 1]]) for _ in range(2))
    assert_array_equal(live.feed([0, -1]), untouched.feed([0, -1]))
    for bad in ([[0, 0], [np.nan, 0]], [-np.inf, -np.inf], [0, 0, 0]):
        with pytest.raises(ValueError, match=r"nan|probability of 0|3 columns"):
            live.feed(bad)
    assert_array_equal(live.feed([-2, 0]), untouched.feed([-2, 0]))
    assert live.log_likelihood == untouched.log_likelihood
