"""Passes over training data, which is one array or a stream of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from hmmcore._frames import feature_moments
from hmmcore.checks import Doubles, Frames, Indices
from hmmcore.parameters import LARGEST_MEAN, LARGEST_VARIANCE, Parameters
from hmmcore.statistics import Statistics
from hmmcore.threads import Workers, chunk_frames, split_frames, split_sequences


class Batch(NamedTuple):
    """Sequence i is frames[bounds[i]:bounds[i + 1]]."""

    frames: Frames
    bounds: Indices


class Summary(NamedTuple):
    n_frames: int
    shortest: int  # frames in the shortest sequence
    mean: Doubles
    variance: Doubles


def summarise(batches: Iterable[Batch], workers: Workers) -> Summary:
    """Check every value, and measure each feature."""
    n_frames, shortest, origin, moments = 0, [], np.zeros(0), np.zeros(())
    for frames, bounds in batches:
        if n_frames == 0:
            origin = frames[0].astype(np.float64)
        chunks = split_frames(len(frames), chunk_frames(16 * frames.shape[1]))
        moments = sum(
            workers.map(lambda chunk, X=frames: feature_moments(X, *chunk, origin), chunks), moments
        )
        n_frames += len(frames)
        shortest.append(int((bounds[1:] - bounds[:-1]).min()))
    if n_frames == 0:
        raise ValueError("there are no batches to train on")
    shift, square = moments / n_frames
    if not (square.max() <= LARGEST_VARIANCE / 1e20 and abs(origin).max() <= LARGEST_MEAN / 1e10):
        raise ValueError(
            f"X has values too large to model: keep them below {LARGEST_MEAN / 1e11:g}"
        )
    return Summary(n_frames, min(shortest), origin + shift, np.maximum(square - shift**2, 0))


def collect(parameters: Parameters, batches: Iterable[Batch], workers: Workers) -> Statistics:
    """The E-step."""
    parts = (_collect_batch(parameters, batch, workers) for batch in batches)
    return reduce(add, parts)


def sequence_chunks(parameters: Parameters, bounds: Indices) -> list[Indices]:
    return split_sequences(bounds, chunk_frames(parameters.means.size))


def frame_chunks(parameters: Parameters, frames: int) -> list[Indices]:
    return split_frames(frames, chunk_frames(parameters.means.size))


def _collect_batch(parameters: Parameters, batch: Batch, workers: Workers) -> Statistics:
    frames, bounds = batch
    network = parameters.network

    def accumulate(chunk: Indices) -> Statistics:
        return Statistics(parameters.means, *network.accumulate(frames, chunk))

    if len(parameters.startprob) > 1:
        return reduce(add, workers.map(accumulate, sequence_chunks(parameters, bounds)))
    # With one state, frames are independent and chunks may cut through sequences.
    total = reduce(add, workers.map(accumulate, frame_chunks(parameters, len(frames))))
    sequences = len(bounds) - 1
    total.starts[0], total.transitions[0, 0] = sequences, len(frames) - sequences
    return total
