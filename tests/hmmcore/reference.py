"""Oracles in plain float64 NumPy, and random models to try them on."""

import itertools
from dataclasses import dataclass, replace

import hmmlearn.hmm
import numpy as np
from scipy.special import logsumexp

from hmmcore import GMMHMM

TOPOLOGIES = ["left-right", "ergodic", "skips", "ring", "sparse", "holes", "faint"]


def log(probabilities):
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


@dataclass(frozen=True)
class Reference:
    startprob: np.ndarray
    transmat: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    covars: np.ndarray
    end_states: np.ndarray | None = None

    @classmethod
    def of(cls, model):
        return cls(*(getattr(model, f"{name}_").copy() for name in cls.__dataclass_fields__))

    def build(self):
        return GMMHMM.from_parameters(**vars(self))

    def in_hmmlearn(self, **settings):
        """The same model, except that hmmlearn lets a path end anywhere."""
        states, n_mix, features = self.means.shape
        peer = hmmlearn.hmm.GMMHMM(states, n_mix, init_params="", **settings)
        peer.n_features = features
        for name in ("startprob", "transmat", "weights", "means", "covars"):
            setattr(peer, f"{name}_", getattr(self, name).copy())
        return peer

    def in_fastest_hmmlearn(self, implementation):
        """As a GaussianHMM, if one component a state allows that."""
        states, n_mix, features = self.means.shape
        if n_mix > 1:
            return self.in_hmmlearn(implementation=implementation)
        peer = hmmlearn.hmm.GaussianHMM(states, implementation=implementation)
        peer.n_features, peer.startprob_, peer.transmat_ = features, self.startprob, self.transmat
        peer.means_, peer.covars_ = self.means[:, 0], self.covars[:, 0]
        return peer

    @property
    def log_end(self):
        states = np.arange(len(self.startprob))
        return log(np.isin(states, states if self.end_states is None else self.end_states) * 1.0)

    def component_scores(self, X):
        gaps = np.asarray(X, float)[:, None, None] - self.means
        return (
            log(self.weights) - (gaps**2 / self.covars + np.log(2 * np.pi * self.covars)).sum(3) / 2
        )

    def state_scores(self, X):
        return logsumexp(self.component_scores(X), axis=2)

    def path_scores(self, X, paths):
        """The joint log probability of the frames and each of the paths (paths, frames)."""
        moves = log(self.transmat)[paths[:, :-1], paths[:, 1:]].sum(1)
        emissions = self.state_scores(X)[np.arange(len(X)), paths].sum(1)
        return log(self.startprob)[paths[:, 0]] + moves + emissions + self.log_end[paths[:, -1]]

    def every_path(self, frames):
        return np.array(list(itertools.product(range(len(self.startprob)), repeat=frames)))

    def forward_backward(self, X):
        """The log-likelihood, state posteriors and expected transitions."""
        scores, moves = self.state_scores(X), log(self.transmat)
        alpha, beta = np.empty_like(scores), np.empty_like(scores)
        alpha[0], beta[-1] = log(self.startprob) + scores[0], self.log_end
        for t in range(1, len(X)):
            alpha[t] = np.logaddexp.reduce(alpha[t - 1, :, None] + moves, axis=0) + scores[t]
            beta[-1 - t] = np.logaddexp.reduce(moves + scores[-t] + beta[-t], axis=1)
        total = logsumexp(alpha[-1] + self.log_end)
        uses = np.exp(alpha[:-1, :, None] + moves + (scores + beta)[1:, None] - total)
        return total, np.exp(alpha + beta - total), uses.sum(0)

    def score(self, X):
        return self.forward_backward(X)[0]

    def best_score(self, X):
        scores, moves = self.state_scores(X), log(self.transmat)
        best = log(self.startprob) + scores[0]
        for row in scores[1:]:
            best = (best[:, None] + moves).max(0) + row
        return (best + self.log_end).max()

    def statistics(self, X, lengths):
        takes = np.split(X, np.cumsum(lengths)[:-1])
        totals, posteriors, uses = zip(*map(self.forward_backward, takes), strict=True)
        shares = np.exp(self.component_scores(X) - self.state_scores(X)[..., None])
        gamma = np.concatenate(posteriors)[..., None] * shares
        return {
            "log_likelihood": sum(totals),
            "starts": sum(rows[0] for rows in posteriors),
            "transitions": sum(uses),
            "counts": gamma.sum(0),
            "sums": np.einsum("tsm,td->smd", gamma, X),
            "squares": np.einsum("tsm,td->smd", gamma, X**2),
        }

    def updated(self, sums, floor):
        counts = sums["counts"][..., None]
        alive = counts > 0
        means = np.divide(sums["sums"], counts, out=self.means.copy(), where=alive)
        squares = np.divide(sums["squares"], counts, out=self.covars + means**2, where=alive)
        return replace(
            self,
            startprob=normalised(sums["starts"]),
            transmat=normalised(sums["transitions"]),
            weights=normalised(sums["counts"]),
            means=means,
            covars=np.maximum(squares - means**2, floor),
        )


def normalised(rows):
    return rows / rows.sum(axis=-1, keepdims=True)


def random_model(rng, states, n_mix, features, topology="ergodic", *, pruned=False, spread=1.0):
    stay, shape = np.eye(states), (states, states)
    allowed = {
        "left-right": stay + np.eye(states, k=1),
        "skips": stay + np.eye(states, k=1) + np.eye(states, k=2),
        "ring": stay + np.roll(stay, 1, axis=1),
        "sparse": stay + (rng.random(shape) < 0.15),
        "holes": stay + (rng.random(shape) < 0.85),
        "faint": stay + 1e-200,
        "ergodic": np.ones(shape),
    }[topology]
    ordered = topology in ("left-right", "skips")
    weights = rng.uniform(0.2, 1, (states, n_mix))
    if pruned:
        weights *= (rng.random(weights.shape) < 0.5) | (weights == weights.max(1, keepdims=True))
    return Reference(
        stay[0] if ordered else normalised(rng.uniform(0.2, 1, states)),
        normalised(allowed * rng.uniform(0.2, 1, shape)),
        normalised(weights),
        rng.normal(0, spread, (states, n_mix, features)),
        rng.uniform(0.5, 2, (states, n_mix, features)),
        np.array([states - 1]) if ordered else None,
    )


def phrase_takes(rng, *, takes=5, frames=60, features=4, sounds=6):
    """Noisy takes of one series of sounds, end to end, and their lengths."""
    series = rng.normal(0, 2, (sounds, features))
    lengths = rng.integers(frames * 3 // 4, frames + 1, takes)
    X = np.concatenate([series[np.arange(length) * sounds // length] for length in lengths])
    return X + rng.normal(size=X.shape), lengths


def assert_usable(model):
    for rows in (model.startprob_, model.transmat_, model.weights_):
        assert (rows >= 0).all()
        np.testing.assert_allclose(rows.sum(-1), 1, rtol=1e-12)
    assert np.isfinite(model.means_).all()
    assert np.isfinite(model.covars_).all()
    assert (model.covars_ > 0).all()


def arrays_of(model):
    names = [
        "startprob_",
        "transmat_",
        "weights_",
        "means_",
        "covars_",
        "emissionprob_",
        "lambdas_",
    ]
    return {name: getattr(model, name) for name in names if hasattr(model, name)}


def bits(model):
    return [array.tobytes() for array in arrays_of(model).values()]
