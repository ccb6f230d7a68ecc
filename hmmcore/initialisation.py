"""The model that training starts from: frames are shared among states, then clustered."""

from __future__ import annotations

import numpy as np

from hmmcore._clustering import cluster
from hmmcore.checks import Doubles, Frames, Indices
from hmmcore.parameters import Parameters
from hmmcore.topology import Topology

# Clustering sees a sample of the frames: this many for each cluster, but no fewer than the least.
_FRAMES_PER_CLUSTER = 64
_LEAST_SAMPLE = 4096


def sample_size(n_mix: list[int]) -> int:
    return max(_LEAST_SAMPLE, _FRAMES_PER_CLUSTER * sum(n_mix))


def draw_sample(
    frames: Frames, bounds: Indices, size: int, rng: np.random.Generator
) -> tuple[Frames, Doubles]:
    """Up to `size` frames, and how far through its sequence each one is, from 0 to 1."""
    if len(frames) <= size:
        chosen = np.arange(len(frames))
    else:  # one from each of `size` equal stretches
        edges = np.arange(size + 1) * len(frames) // size
        chosen = rng.integers(edges[:-1], edges[1:])
    sequence = bounds.searchsorted(chosen, side="right")
    start = bounds[sequence - 1]
    return frames[chosen], (chosen - start + 0.5) / (bounds[sequence] - start)


def initial_parameters(
    sample: Frames,
    progress: Doubles,
    *,
    topology: Topology,
    n_mix: list[int],
    mean: Doubles,
    variance: Doubles,
    floor: Doubles,
    rng: np.random.Generator | None,
) -> Parameters:
    """Ordered states take equal stretches of time, and others a cluster each.

    Clusters come from k-means++ or, without `rng`, from Linde-Buzo-Gray splitting. A state with
    fewer distinct frames than components gets fewer components.
    """
    states, spread = len(n_mix), float(np.sqrt(variance.max()))
    if topology.ordered or states == 1:
        labels = (progress * states).astype(np.intp)
    else:
        labels = cluster(sample, states, mean, spread, rng)[0]

    weights = np.zeros((states, max(n_mix)))
    means = np.empty((*weights.shape, len(mean)))
    covars = np.empty_like(means)
    means[:], covars[:] = mean, variance
    for state, wanted in enumerate(n_mix):
        members = sample[labels == state]
        if len(members) == 0:
            weights[state, 0] = 1
            continue
        _, counts, centres, scatter = cluster(members, min(wanted, len(members)), mean, spread, rng)
        kept = counts > 0
        size = np.count_nonzero(kept)
        weights[state, :size] = counts[kept] / len(members)
        means[state, :size], covars[state, :size] = centres[kept], scatter[kept]
    np.maximum(covars, floor, out=covars)
    return Parameters(
        topology.startprob, topology.transmat, weights, means, covars, topology.endprob
    )
