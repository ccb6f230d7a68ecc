"""A model's parameters, as read-only arrays that have been checked."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hmmcore._network import Network
from hmmcore._ranges import first_bad_sum, within
from hmmcore.checks import Doubles, as_real_array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Within these limits no product or square of parameters leaves float64's range.
LARGEST_MEAN = 1e100
SMALLEST_VARIANCE, LARGEST_VARIANCE = 1e-200, 1e200
_SUM_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Parameters:
    """For S states, M components and D features. All arrays are contiguous float64."""

    startprob: Doubles  # (S,)
    transmat: Doubles  # (S, S)
    weights: Doubles  # (S, M); a component of weight 0 is absent
    means: Doubles  # (S, M, D)
    covars: Doubles  # (S, M, D)
    endprob: Doubles  # (S,); 1 where a path may end, and otherwise 0

    def __post_init__(self) -> None:
        for array in self.arrays():
            array.setflags(write=False)

    def arrays(self) -> tuple[Doubles, ...]:
        return self.startprob, self.transmat, self.weights, self.means, self.covars, self.endprob

    @cached_property
    def network(self) -> Network:
        return Network([self])

    @property
    def frame_work(self) -> int:
        """Roughly the cost of one frame, in Gaussians × features."""
        return self.means.size + self.transmat.size

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameters, self.arrays()

    def count_free(self) -> int:
        """The number of free parameters. Zeros are structure, and are not counted."""
        states, _, features = self.means.shape
        gaussians = np.count_nonzero(self.weights)
        moves = np.count_nonzero(self.startprob) - 1 + np.count_nonzero(self.transmat) - states
        return int(moves + gaussians - states + 2 * gaussians * features)


def checked_parameters(
    startprob: ArrayLike,
    transmat: ArrayLike,
    weights: ArrayLike,
    means: ArrayLike,
    covars: ArrayLike,
    end_states: ArrayLike | None,
) -> Parameters:
    """Parameters from a caller's arrays, which are copied."""
    means = _copied(means, "means")
    if means.ndim != 3 or means.size == 0:
        raise ValueError(f"means must have shape (states, components, features), got {means.shape}")
    if not within(means, -LARGEST_MEAN, LARGEST_MEAN):
        raise ValueError(f"means must be finite, and at most {LARGEST_MEAN:g} in size")
    covars = _copied(covars, "covars", means.shape)
    states, components, _ = means.shape
    weights = _distributions(weights, "weights", (states, components))
    low, high = SMALLEST_VARIANCE, LARGEST_VARIANCE
    if not within(covars, low, high):
        covars[weights == 0] = 1  # an absent component may have been filled with zeros
        if not within(covars, low, high):
            raise ValueError(f"covars must be positive and finite ({low:g} to {high:g})")
    return Parameters(
        _distributions(startprob, "startprob", (states,)),
        _distributions(transmat, "transmat", (states, states)),
        weights,
        means,
        covars,
        state_mask(end_states, "end_states", states),
    )


def state_mask(chosen: ArrayLike | None, name: str, states: int) -> Doubles:
    """1 at the listed states, or at all if None. Negative indices count from the end."""
    if chosen is None:
        return np.ones(states)
    indices = as_real_array(chosen, name).ravel()
    listed = indices.tolist() if indices.dtype.kind in "iu" else []
    if not listed or not -states <= min(listed) <= max(listed) < states:
        raise ValueError(f"{name} must list state numbers from 0 to {states - 1}, got {chosen!r}")
    mask = np.zeros(states)
    mask[indices] = 1
    return mask


def _copied(values: ArrayLike, name: str, shape: tuple[int, ...] | None = None) -> Doubles:
    array = as_real_array(values, name)
    if shape is not None and array.shape != shape:
        raise ValueError(f"{name} must have shape {shape} to match the means, got {array.shape}")
    return array.astype(np.float64, order="C")


def _distributions(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Doubles:
    rows = _copied(values, name, shape)
    if not within(rows, 0, 1 + _SUM_TOLERANCE):
        raise ValueError(f"{name} must be finite probabilities, from 0 to 1")
    if bad := first_bad_sum(rows, _SUM_TOLERANCE):
        raise ValueError(f"each row of {name} must sum to 1, but row {bad[0]} sums to {bad[1]:g}")
    return rows
