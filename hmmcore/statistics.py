"""The sums that the E-step collects, and from which every update is made."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hmmcore.checks import Doubles


@dataclass(frozen=True, eq=False)
class Statistics:
    """Posterior-weighted sums for S states, M components and D features. `+` and `sum` add them.

    Moments are kept about `origin`, the model's means, so that variances do not cancel when data
    lies far from zero. `sums` and `squares` give them about zero.
    """

    origin: Doubles  # (S, M, D)
    counts: Doubles  # (S, M): sum of γ
    deviations: Doubles  # (S, M, D): sum of γ (x − origin)
    squared_deviations: Doubles  # (S, M, D): sum of γ (x − origin)²
    starts: Doubles  # (S,): expected sequences that start in each state
    transitions: Doubles  # (S, S): expected uses of each transition
    log_likelihood: float
    n_frames: int

    @property
    def sums(self) -> Doubles:
        """Sum of γ x, shape (S, M, D)."""
        return self.deviations + self.counts[..., None] * self.origin

    @property
    def squares(self) -> Doubles:
        """Sum of γ x², shape (S, M, D)."""
        return self.moments_about(np.zeros(()))[1]

    def moments_about(self, origin: Doubles) -> tuple[Doubles, Doubles]:
        """Sums of γ (x − origin) and of γ (x − origin)²."""
        if origin is self.origin:
            return self.deviations, self.squared_deviations
        shift = self.origin - origin
        first = self.deviations + self.counts[..., None] * shift
        return first, self.squared_deviations + (self.deviations + first) * shift

    def check_fits(self, shape: tuple[int, ...]) -> None:
        """Raise a ValueError unless these are finite, and suit means of this shape."""
        states = shape[0]
        shapes = (shape, shape[:2], shape, shape, (states,), (states, states))
        for (name, array), wanted in zip(vars(self).items(), shapes, strict=False):
            if array.shape != wanted:
                raise ValueError(
                    f"the statistics' {name} has shape {array.shape}, but the model needs {wanted}"
                )
            if not np.isfinite(array).all():
                raise ValueError(f"the statistics' {name} must be finite")

    def __add__(self, other: Statistics) -> Statistics:
        if not isinstance(other, Statistics):
            return NotImplemented
        if other.origin.shape != self.origin.shape:
            raise ValueError(
                f"cannot add statistics of shapes {self.origin.shape} and {other.origin.shape}"
            )
        first, second = other.moments_about(self.origin)
        return Statistics(
            self.origin,
            self.counts + other.counts,
            self.deviations + first,
            self.squared_deviations + second,
            self.starts + other.starts,
            self.transitions + other.transitions,
            self.log_likelihood + other.log_likelihood,
            self.n_frames + other.n_frames,
        )

    def __radd__(self, other: int) -> Statistics:
        return self if isinstance(other, int) and other == 0 else NotImplemented
