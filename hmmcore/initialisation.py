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
from hmmcore.topology import Topology

# Clustering sees a sample of the frames: this many for each cluster, but no fewer than the least.
_FRAMES_PER_CLUSTER = 32
_LEAST_SAMPLE = 4096


class Sample(NamedTuple):
    frames: Frames
    progress: Doubles  # how far through its sequence each frame is, from 0 to 1

    def stretches(self, states: int) -> Indices:
        """The state of each frame, if states take equal stretches of time."""
        return (self.progress * states).astype(np.intp)


def draw_sample(corpus: Corpus, clusters: int, rng: np.random.Generator) -> Sample:
    size = max(_LEAST_SAMPLE, _FRAMES_PER_CLUSTER * clusters)
    parts = [_draw(batch, size / corpus.weight, rng) for batch in corpus]
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))


def _draw(batch: Batch, share: float, rng: np.random.Generator) -> Sample:
    """A frame from each of some stretches of equal weight."""
    frames, bounds, weights = batch
    if weights is not None:
        sums = weights.cumsum()
        size = min(math.ceil(share * sums[-1]), max(round(sums[-1]), np.count_nonzero(weights)))
        chosen = sums.searchsorted((np.arange(size) + 1 - rng.random(size)) / size * sums[-1])
    elif len(frames) <= (size := math.ceil(share * len(frames) - 1e-9)):
        chosen = np.arange(len(frames))
    else:
        edges = np.arange(size + 1) * len(frames) // size
        chosen = rng.integers(edges[:-1], edges[1:])
    sequence = bounds.searchsorted(chosen, side="right")
    start = bounds[sequence - 1]
    return Sample(frames[chosen], (chosen - start + 0.5) / (bounds[sequence] - start))


def initial_gaussians(
    corpus: Corpus, topology: Topology, n_mix: list[int], rng: np.random.Generator, lbg: bool
) -> Gaussians:
    """Ordered states take equal stretches of time, and others a cluster each.

    Clusters come from k-means++, or from Linde-Buzo-Gray splitting. A state with fewer distinct
    frames than components gets fewer components. The variances are yet to be floored.
    """
    states, (mean, variance) = len(n_mix), corpus.moments
    sample, variance = draw_sample(corpus, sum(n_mix), rng), usable_variance(variance)
    spread, seeds = float(np.sqrt(variance.max())), None if lbg else rng
    if topology.ordered:
        labels = sample.stretches(states)
    else:
        labels = cluster(sample.frames, states, mean, spread, seeds)[0]

    weights = np.zeros((states, max(n_mix)))
    means = np.empty((*weights.shape, len(variance)))
    covars = np.empty_like(means)
    means[:], covars[:] = mean, variance
    for state, wanted in enumerate(n_mix):
        members = sample.frames[labels == state]
        if len(members) == 0:
            weights[state, 0] = 1
            continue
        _, counts, centres, scatter = cluster(
            members, min(wanted, len(members)), mean, spread, seeds
        )
        kept = counts > 0
        alive = np.count_nonzero(kept)
        weights[state, :alive] = counts[kept] / len(members)
        means[state, :alive], covars[state, :alive] = centres[kept], scatter[kept]
    return Gaussians(weights, means, covars, "diag")
