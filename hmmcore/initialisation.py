"""Where training starts: a sample of the frames, shared among the states."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from hmmcore._clustering import cluster
from hmmcore.batches import Batch
from hmmcore.checks import Doubles, Frames, Indices
from hmmcore.corpus import Corpus
from hmmcore.covariances import usable_variance
from hmmcore.gaussians import Gaussians
from hmmcore.state_clusters import SHRINKAGE, cluster_states, scatter_of
from hmmcore.topology import Topology

# Clustering sees a sample of the frames: this many for each cluster, but no fewer than the least.
_FRAMES_PER_CLUSTER = 32
_LEAST_SAMPLE = 4096
_MOST_REPEATS = 2**32  # times the size of a sample, this stays within an index


class Sample(NamedTuple):
    frames: Frames
    following: Frames  # the frame after each, or itself if it is the last
    progress: Doubles  # how far through its sequence each frame is, from 0 to 1

    def stretches(self, states: int, rng: np.random.Generator, first: bool) -> Indices:
        """The state of each frame. Stretches of time are equal in a first start, else random."""
        if first or states == 1:
            return (self.progress * states).astype(np.intp)
        return rng.dirichlet(np.ones(states)).cumsum()[:-1].searchsorted(self.progress)


def draw_sample(corpus: Corpus, clusters: int, rng: np.random.Generator) -> Sample:
    size = max(_LEAST_SAMPLE, _FRAMES_PER_CLUSTER * clusters)
    parts = [_draw(batch, size / corpus.weight, rng) for batch in corpus]
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))


def _draw(batch: Batch, share: float, rng: np.random.Generator) -> Sample:
    """A frame from each of some equal stretches, as if frames were repeated by their weights."""
    frames, bounds, weights = batch
    weight = total = len(frames)
    if weights is not None:
        weight = weights.sum()
        total = min(max(round(weight), int(np.count_nonzero(weights))), _MOST_REPEATS)
    if total <= (size := math.ceil(share * weight - 1e-9) or 1):
        chosen = np.arange(total)
    else:
        edges = np.arange(size + 1) * total // size
        chosen = rng.integers(edges[:-1], edges[1:])
    if weights is not None:
        sums = weights.cumsum()
        chosen = sums.searchsorted((chosen + 0.5) / total * sums[-1])
    sequence = bounds.searchsorted(chosen, side="right")
    start, stop = bounds[sequence - 1], bounds[sequence]
    following = frames[np.minimum(chosen + 1, stop - 1)]
    return Sample(frames[chosen], following, (chosen - start + 0.5) / (stop - start))


def initial_gaussians(
    corpus: Corpus,
    topology: Topology,
    n_mix: list[int],
    rng: np.random.Generator,
    *,
    first: bool,
    lbg: bool,
    correlated: bool,
) -> Gaussians:
    """Ordered states take stretches of time, and others a cluster each.

    Clusters come from k-means++, or from Linde-Buzo-Gray splitting. A state with fewer distinct
    frames than components gets fewer components. The covariances are full or diagonal, and are yet
    to be floored.
    """
    states, (mean, variance) = len(n_mix), corpus.moments
    sample, variance = draw_sample(corpus, sum(n_mix), rng), usable_variance(variance)
    spread, seeds = float(np.sqrt(variance.max())), None if lbg else rng
    if topology.ordered:
        labels = sample.stretches(states, rng, first)
    else:
        labels = cluster_states(sample.frames, sample.following, states, correlated, seeds)

    weights, widest = np.zeros((states, max(n_mix))), np.diag(variance) if correlated else variance
    means, covars = np.empty((*weights.shape, len(mean))), np.empty(weights.shape + widest.shape)
    means[:], covars[:] = mean, widest
    for state, wanted in enumerate(n_mix):
        members = sample.frames[labels == state]
        if len(members) == 0:
            weights[state, 0] = 1
            continue
        components, counts, centres, variances = cluster(
            members, min(wanted, len(members)), mean, spread, seeds
        )
        kept = counts > 0
        alive = np.count_nonzero(kept)
        weights[state, :alive], means[state, :alive] = counts[kept] / len(members), centres[kept]
        covars[state, :alive] = _matrices(members, components) if correlated else variances[kept]
    return Gaussians(weights, means, covars, "full" if correlated else "diag")


def _matrices(frames: Frames, labels: Indices) -> Doubles:
    """Each cluster's covariance, shrunk towards the pooled one so that none starts as a spike."""
    counts, scatter = scatter_of(frames, labels, True)
    pooled = scatter.sum(axis=0) / len(frames)
    return (scatter + SHRINKAGE * pooled) / (counts + SHRINKAGE)[:, None, None]
