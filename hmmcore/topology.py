"""Which states a path may start in, move between and end in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hmmcore.chain import Chain
from hmmcore.checks import as_real_array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Topology(Chain):
    """The chain that training starts from. It changes the values, and keeps the zeros."""

    ordered: bool  # no transition goes back, so the states follow one another in time

    def least_frames(self) -> int:
        """The length of the shortest path from a start to an end."""
        reached = self.startprob > 0
        for frames in range(1, len(reached) + 1):
            if self.endprob[reached].any():
                return frames
            reached = self.transmat[reached].sum(axis=0) > 0
        raise ValueError("the topology has no path from its first state to its last")


def make_topology(topology: str | ArrayLike, states: int) -> Topology:
    """From "left-right", "ergodic" or a matrix whose non-zeros are the allowed transitions.

    If no transition goes back, paths run from the first state to the last. Otherwise they start
    and end anywhere.
    """
    if not isinstance(topology, str):
        allowed = as_real_array(topology, "topology").astype(np.float64, order="C")
        if allowed.shape != (states, states):
            raise ValueError(
                f"topology must have shape {(states, states)} for n_states={states}, "
                f"got {allowed.shape}"
            )
        if not 0 <= allowed.min() <= allowed.max() < 1e300:
            raise ValueError("topology must be finite and not negative")
        if not allowed.any(axis=1).all():
            raise ValueError(
                "topology must allow a transition out of every state, if only to itself"
            )
        ordered = not np.tril(allowed, -1).any()
    elif topology == "left-right":
        allowed, ordered = np.eye(states) + np.eye(states, k=1), True
    elif topology == "ergodic":
        allowed, ordered = np.ones((states, states)), states == 1
    else:
        raise ValueError(f'topology must be "left-right", "ergodic" or a matrix, got {topology!r}')
    transmat = allowed / allowed.sum(axis=1, keepdims=True)
    if not ordered:
        return Topology(np.full(states, 1 / states), transmat, np.ones(states), ordered)
    startprob, endprob = np.zeros(states), np.zeros(states)
    startprob[0] = endprob[-1] = 1
    return Topology(startprob, transmat, endprob, ordered)
