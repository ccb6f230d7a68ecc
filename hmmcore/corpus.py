"""Passes over training data, which is one array or a stream of them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any

import numpy as np

from hmmcore._frames import feature_moments
from hmmcore._ranges import least_step, within
from hmmcore.batches import Batch
from hmmcore.checks import Doubles, Indices
from hmmcore.parameters import Parameters
from hmmcore.statistics import Statistics
from hmmcore.threads import Workers, split_frames, split_sequences

LARGEST_VALUE = 1e80  # leaves room for squares, and for their sums, within a model's limits
_PRODUCT_FRAMES = 4096  # at a time, which bounds the memory of a float64 copy


class Corpus:
    """Training data that can be read again and again. It is measured when that is first needed."""

    def __init__(self, read: Callable[[], Iterable[Batch]], workers: Workers) -> None:
        self._read, self._workers = read, workers
        self.n_frames, self.shortest, self.weight = 0, sys.maxsize, 0.0
        for frames, bounds, weights in read():
            if self.n_frames == 0:
                self._origin = frames[0 if weights is None else weights.argmax()].astype(np.float64)
            self.n_frames += len(frames)
            self.weight += len(frames) if weights is None else weights.sum()
            self.shortest = min(self.shortest, least_step(bounds))
        if self.n_frames == 0:
            raise ValueError("there are no batches to train on")
        self.n_features = len(self._origin)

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

    @cached_property
    def moments(self) -> tuple[Doubles, Doubles]:
        """Each feature's mean and variance."""
        sums, origin = np.zeros(()), self._origin
        with np.errstate(over="ignore", invalid="ignore"):
            for frames, _, weights in self:
                chunks = split_frames(len(frames), 8 * self.n_features)
                measure = partial(feature_moments, frames, weights, origin)
                sums = sum(self._workers.map(measure, chunks), sums)
            shift, square = sums / self.weight
        largest = LARGEST_VALUE
        if not (within(square, 0, largest**2) and within(origin, -largest, largest)):
            raise ValueError(f"X has values too large to model: keep them below {largest:g}")
        return origin + shift, np.maximum(square - shift**2, 0)

    @cached_property
    def covariance(self) -> Doubles:
        mean, products = self.moments[0], np.zeros((self.n_features, self.n_features))
        for frames, _, weights in self:
            for start in range(0, len(frames), _PRODUCT_FRAMES):
                span = slice(start, start + _PRODUCT_FRAMES)
                deviations = np.subtract(frames[span], mean, order="C")
                if weights is not None:
                    deviations *= np.sqrt(weights[span, None])
                products += deviations.T @ deviations
        return products / self.weight

    def statistics(self, parameters: Parameters[Any]) -> Statistics:
        return reduce(add, (collect(parameters, batch, self._workers) for batch in self))


def collect(parameters: Parameters[Any], batch: Batch, workers: Workers) -> Statistics:
    """The E-step."""
    frames, bounds, weights = batch
    network, emissions, work = parameters.network, parameters.emissions, parameters.frame_work
    origin, independent = emissions.origin, emissions.n_states == 1
    # The kernels take weights as float32, so they are given as shares of the heaviest.
    heaviest = 1.0 if weights is None else float(weights.max())
    shares = None if weights is None else (weights / heaviest).astype(np.float32)

    def accumulate(chunk: Indices) -> Statistics:
        return Statistics(origin, *network.accumulate(frames, chunk, shares))

    # With one state, chunks may cut through sequences. With more, each frame is read twice.
    chunks = split_frames(len(frames), work) if independent else split_sequences(bounds, 2 * work)
    total = reduce(add, workers.map(accumulate, chunks, result_bytes=32 * work))
    if independent:
        sequences = len(bounds) - 1
        total.starts[0], total.transitions[0, 0] = sequences, len(frames) - sequences
    if emissions.correlated:
        first, second = network.densities.in_data_units(total.deviations, total.squared_deviations)
        total = replace(total, deviations=first, squared_deviations=second)
    if weights is not None:
        weighted = ("counts", "deviations", "squared_deviations", "log_likelihood")
        total = replace(total, **{name: heaviest * getattr(total, name) for name in weighted})
    return total
