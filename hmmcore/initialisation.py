"""The model that training starts from: frames are shared among states, then clustered."""

from __future__ import annotations

import numpy as np

from hmmcore._clustering import cluster
from hmmcore.checks import Batch, Doubles, Frames
from hmmcore.corpus import Corpus
from hmmcore.parameters import Parameters
from hmmcore.topology import Topology
from hmmcore.updates import usable_variance

# Clustering sees a sample of the frames: this many for each cluster, but no fewer than the least.
_FRAMES_PER_CLUSTER = 32
_LEAST_SAMPLE = 4096


def initial_parameters(
    corpus: Corpus,
    *,
    topology: Topology,
    n_mix: list[int],
    floor: Doubles,
    rng: np.random.Generator,
    lbg: bool,
) -> Parameters:
    """Ordered states take equal stretches of time, and others a cluster each.

    Clusters come from k-means++, or from Linde-Buzo-Gray splitting. A state with fewer distinct
    frames than components gets fewer components.
    """
    states = len(n_mix)
    if corpus.n_frames < states:
        raise ValueError(f"too few frames: {states} states need as many, got {corpus.n_frames}")
    if corpus.shortest < (least := topology.least_frames()):
        raise ValueError(
            f"too few frames: a sequence needs {least} to reach the last state, "
            f"but the shortest has {corpus.shortest}"
        )
    size = max(_LEAST_SAMPLE, _FRAMES_PER_CLUSTER * sum(n_mix))
    parts = [_draw(batch, -(-size * len(batch.frames) // corpus.n_frames), rng) for batch in corpus]
    sample, progress = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))

    variance = usable_variance(corpus.variance)
    spread, seeds = float(np.sqrt(variance.max())), None if lbg else rng
    if topology.ordered:
        labels = (progress * states).astype(np.intp)
    else:
        labels = cluster(sample, states, corpus.mean, spread, seeds)[0]

    weights = np.zeros((states, max(n_mix)))
    means = np.empty((*weights.shape, len(variance)))
    covars = np.empty_like(means)
    means[:], covars[:] = corpus.mean, variance
    for state, wanted in enumerate(n_mix):
        members = sample[labels == state]
        if len(members) == 0:
            weights[state, 0] = 1
            continue
        _, counts, centres, scatter = cluster(
            members, min(wanted, len(members)), corpus.mean, spread, seeds
        )
        kept = counts > 0
        alive = np.count_nonzero(kept)
        weights[state, :alive] = counts[kept] / len(members)
        means[state, :alive], covars[state, :alive] = centres[kept], scatter[kept]
    np.maximum(covars, floor, out=covars)
    return Parameters(
        topology.startprob, topology.transmat, weights, means, covars, topology.endprob
    )


def _draw(batch: Batch, size: int, rng: np.random.Generator) -> tuple[Frames, Doubles]:
    """Up to `size` frames, and how far through its sequence each one is, from 0 to 1."""
    frames, bounds = batch
    if len(frames) <= size:
        chosen = np.arange(len(frames))
    else:  # one from each of `size` equal stretches
        edges = np.arange(size + 1) * len(frames) // size
        chosen = rng.integers(edges[:-1], edges[1:])
    sequence = bounds.searchsorted(chosen, side="right")
    start = bounds[sequence - 1]
    return frames[chosen], (chosen - start + 0.5) / (bounds[sequence] - start)
