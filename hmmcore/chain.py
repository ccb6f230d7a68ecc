"""The Markov chain of a model: where paths start, move and end."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmcore._reestimation import updated_probabilities
from hmmcore.checks import Doubles, Indices, as_distributions, as_real_array
from hmmcore.statistics import Statistics

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class ReadOnly:
    """Fields whose arrays cannot change once they have been checked, even after pickling."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if type(value) is np.ndarray:
                value.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(vars(self).values())


@dataclass(frozen=True, eq=False)
class Chain(ReadOnly):
    """For S states. All arrays are contiguous float64."""

    startprob: Doubles  # (S,)
    transmat: Doubles  # (S, S)
    endprob: Doubles  # (S,); 1 where a path may end, and otherwise 0

    @property
    def end_states(self) -> Indices:
        return np.flatnonzero(self.endprob)

    def count_free(self) -> int:
        return count_free(self.startprob) + count_free(self.transmat)

    def updated(self, statistics: Statistics, least: float, fixed: Container[str]) -> Chain:
        startprob, transmat = self.startprob, self.transmat
        if "startprob" not in fixed:
            startprob = updated_probabilities(startprob[None], statistics.starts[None], least)[0]
        if "transmat" not in fixed:
            transmat = updated_probabilities(transmat, statistics.transitions, least)
        return Chain(startprob, transmat, self.endprob)


def count_free(distributions: Doubles) -> int:
    """The free parameters of rows that sum to 1. Zeros are structure, and are not counted."""
    return int(np.count_nonzero(distributions)) - distributions.size // distributions.shape[-1]


def draw_columns(distributions: Doubles, rows: Indices, rng: np.random.Generator) -> Indices:
    """A column for each of these rows, drawn with that row's probabilities."""
    columns = np.empty(len(rows), np.intp)
    for row, chances in enumerate(distributions):
        here = np.flatnonzero(rows == row)
        columns[here] = rng.choice(len(chances), len(here), p=chances / chances.sum())
    return columns


def checked_chain(
    states: int, startprob: ArrayLike, transmat: ArrayLike, end_states: ArrayLike | None
) -> Chain:
    """From a caller's arrays, which are copied."""
    return Chain(
        as_distributions(startprob, "startprob", (states,)),
        as_distributions(transmat, "transmat", (states, states)),
        _end_mask(end_states, states),
    )


def _end_mask(chosen: ArrayLike | None, states: int) -> Doubles:
    """1 at the listed states, or at all if None. Negative indices count from the end."""
    if chosen is None:
        return np.ones(states)
    indices = as_real_array(chosen, "end_states").ravel()
    listed = indices.tolist() if indices.dtype.kind in "iu" else []
    if not listed or not -states <= min(listed) <= max(listed) < states:
        raise ValueError(f"end_states must list states from 0 to {states - 1}, got {chosen!r}")
    mask = np.zeros(states)
    mask[indices] = 1
    return mask
