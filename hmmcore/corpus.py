"""Passes over training data, which is one array or a stream of them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from operator import add

import numpy as np

from hmmcore._frames import feature_moments
from hmmcore.checks import Batch, Doubles, Indices
from hmmcore.parameters import Parameters
from hmmcore.statistics import Statistics
from hmmcore.threads import Workers, split_frames, split_sequences

LARGEST_VALUE = 1e80  # leaves room for squares, and for their sums, within a model's limits


class Corpus:
    """Training data that can be read again and again. Making one checks and measures all of it."""

    def __init__(self, read: Callable[[], Iterable[Batch]], workers: Workers) -> None:
        self._read, self._workers = read, workers
        self.n_frames, self.shortest = 0, sys.maxsize
        origin = moments = np.zeros(())
        for frames, bounds in read():
            if self.n_frames == 0:
                origin = frames[0].astype(np.float64)
            chunks = split_frames(len(frames), 8 * frames.shape[1])
            with np.errstate(over="ignore", invalid="ignore"):
                moments = sum(
                    workers.map(partial(feature_moments, frames, origin), chunks), moments
                )
            self.n_frames += len(frames)
            self.shortest = min(self.shortest, int((bounds[1:] - bounds[:-1]).min()))
        if self.n_frames == 0:
            raise ValueError("there are no batches to train on")
        shift, square = moments / self.n_frames
        if not (square.max() <= LARGEST_VALUE**2 and abs(origin).max() <= LARGEST_VALUE):
            raise ValueError(f"X has values too large to model: keep them below {LARGEST_VALUE:g}")
        self.mean: Doubles = origin + shift
        self.variance: Doubles = np.maximum(square - shift**2, 0)

    def __iter__(self) -> Iterator[Batch]:
        seen = 0
        for batch in self._read():
            seen += len(batch.frames)
            yield batch
        if seen != self.n_frames:
            raise ValueError(
                f"the batches must be the same on every pass, but the first had {self.n_frames} "
                f"frames and a later one {seen}"
            )

    def statistics(self, parameters: Parameters) -> Statistics:
        return reduce(add, (collect(parameters, batch, self._workers) for batch in self))


def collect(parameters: Parameters, batch: Batch, workers: Workers) -> Statistics:
    """The E-step."""
    frames, bounds = batch
    network, work = parameters.network, parameters.frame_work

    def accumulate(chunk: Indices) -> Statistics:
        return Statistics(parameters.means, *network.accumulate(frames, chunk))

    if len(parameters.startprob) > 1:
        chunks = split_sequences(bounds, 2 * work)  # forward, and then backward
        return reduce(add, workers.map(accumulate, chunks))
    # With one state, frames are independent and chunks may cut through sequences.
    total = reduce(add, workers.map(accumulate, split_frames(len(frames), work)))
    sequences = len(bounds) - 1
    total.starts[0], total.transitions[0, 0] = sequences, len(frames) - sequences
    return total
