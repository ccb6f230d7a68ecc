"""Cuts work into chunks and runs them on threads.

Chunks depend on the data and the model alone, and results come back in order, so any number of
threads gives the same bits. Threads live for one call, so a fork never inherits a dead pool.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from hmmcore.checks import Indices, as_count

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in Gaussians × features × frames. A chunk has one or two milliseconds of it,
# which dwarfs the cost of handing it to a thread.
CHUNK_WORK = 2**25
_FRAME_WORK = 256  # reading a frame, and a step of the trellis
_FEWEST_FRAMES = 2048  # so that summing a chunk's statistics costs little beside collecting them
# These two bound the memory of results that wait their turn.
_CHUNKS_AT_ONCE = 32  # for each thread
_BYTES_AT_ONCE = 2**26


def split_frames(frames: int, frame_work: int) -> list[Indices]:
    """The bounds of equal chunks of independent frames."""
    return [np.array(pair, np.intp) for pair in pairwise(_cuts(frames, frame_work))]


def split_sequences(bounds: Indices, frame_work: int) -> list[Indices]:
    """The bounds of nearly equal runs of whole sequences."""
    if len(bounds) == 2 or len(cuts := _cuts(int(bounds[-1]), frame_work)) == 2:
        return [bounds]
    edges = sorted(set(bounds.searchsorted(cuts).tolist()))
    return [bounds[first : last + 1] for first, last in pairwise(edges)]


def _cuts(frames: int, frame_work: int) -> list[int]:
    size = max(CHUNK_WORK // (frame_work + _FRAME_WORK), _FEWEST_FRAMES)
    chunks = 1 << ((frames - 1) // size).bit_length()  # a power of two shares out evenly
    return [frames * chunk // chunks for chunk in range(chunks + 1)]


class Workers:
    """Up to `n_jobs` threads, started only if there is more than one chunk. -1 is every core."""

    def __init__(self, n_jobs: int | None) -> None:
        self._pool: ThreadPoolExecutor | None = None
        if isinstance(n_jobs, int | np.integer) and n_jobs == -1:
            self._count = os.cpu_count() or 1
        else:
            self._count = (
                1 if n_jobs is None else as_count(n_jobs, "n_jobs, if not -1,", at_most=1024)
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], result_bytes: int = 1
    ) -> Iterator[Result]:
        if self._count == 1 or len(items) == 1:
            return map(function, items)
        each = min(max(_BYTES_AT_ONCE // result_bytes, 1), _CHUNKS_AT_ONCE)
        return self._map_on_threads(function, items, each * self._count)

    def _map_on_threads(
        self, function: Callable[[Item], Result], items: Sequence[Item], size: int
    ) -> Iterator[Result]:
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor  # slow to import, and seldom needed

            self._pool = ThreadPoolExecutor(self._count - 1)
        results: dict[int, Result] = {}

        def work(turns: Iterator[int]) -> None:
            for index in turns:
                results[index] = function(items[index])

        # The caller works too, and every thread takes the next chunk as soon as it is free.
        for first in range(0, len(items), size):
            indices = range(len(items))[first : first + size]
            turns = iter(indices)
            helpers = [self._pool.submit(work, turns) for _ in indices[1 : self._count]]
            work(turns)
            for helper in helpers:
                helper.result()
            yield from map(results.pop, indices)


def run_chunks(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    with Workers(n_jobs) as workers:
        return list(workers.map(function, items))
