"""Cuts work into chunks and runs them on threads.

Chunks depend on the data and the model alone, and results come back in order, so any number of
threads gives the same bits. Threads live for one call, so a fork never inherits a dead pool.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from hmmcore.checks import Indices, as_count

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

# Gaussians × features × frames in a chunk: about a millisecond, which dwarfs the cost of handing it over.
_CHUNK_WORK = 2**25
_LEAST_CHUNK_FRAMES = 1024


def chunk_frames(frame_work: int) -> int:
    """The frames in a chunk, given the cost of one in Gaussians × features."""
    return max(_CHUNK_WORK // (frame_work + 256) // _LEAST_CHUNK_FRAMES, 1) * _LEAST_CHUNK_FRAMES


def split_frames(frames: int, size: int) -> list[Indices]:
    """The bounds of chunks of independent frames."""
    return [np.array((at, min(at + size, frames)), np.intp) for at in range(0, frames, size)]


def split_sequences(bounds: Indices, size: int) -> list[Indices]:
    """The bounds of runs of whole sequences, each of about `size` frames or one sequence."""
    if bounds[-1] <= size:
        return [bounds]
    cuts = np.unique(np.searchsorted(bounds, [*range(0, bounds[-1], size), bounds[-1]]))
    return [bounds[first : last + 1] for first, last in zip(cuts, cuts[1:], strict=False)]


class Workers:
    """Up to `n_jobs` threads, started only if there is more than one chunk. -1 is every core."""

    def __init__(self, n_jobs: int | None) -> None:
        if n_jobs is None or (isinstance(n_jobs, int) and n_jobs == 1):
            self._count = 1
        elif isinstance(n_jobs, int | np.integer) and n_jobs == -1:
            self._count = os.cpu_count() or 1
        else:
            self._count = as_count(n_jobs, "n_jobs, unless it is -1,")
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        if self._count == 1 or len(items) == 1:
            return map(function, items)
        return self._map_on_threads(function, items)

    def _map_on_threads(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self._count)
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._pool.submit(function, item))
            if len(pending) > 4 * self._count:  # bounds the memory of results that wait their turn
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
