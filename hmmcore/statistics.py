"""The sums that the E-step collects, and from which every update is made."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hmmcore.checks import Doubles


@dataclass(frozen=True, eq=False)
class Statistics:
    """Posterior-weighted sums for S states, M components and D features. `+` and `sum` add them.

    Moments are kept about `origin`, the model's means, so that variances do not cancel when data
    lies far from zero. `sums` and `squares` give them about zero. With full or tied covariances,
    squares are outer products, of shape (S, M, D, D). A Poisson state is one component. A
    categorical state has a component for each symbol, and no features.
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
    def correlated(self) -> bool:
        return self.squared_deviations.ndim == 4

    @property
    def weight(self) -> float:
        """The frames' total weight: `n_frames`, unless they were given weights."""
        return float(self.counts.sum())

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
        if not self.correlated:
            return first, self.squared_deviations + (self.deviations + first) * shift
        cross = (self.deviations + first)[..., None] * shift[..., None, :]
        return first, self.squared_deviations + (cross + cross.mT) / 2

    def check_fits(self, shape: tuple[int, ...], correlated: bool) -> None:
        """Raise a ValueError unless these are finite, and suit means of this shape."""
        states, squares = shape[0], shape + shape[2:] if correlated else shape
        shapes = (shape, shape[:2], shape, squares, (states,), (states, states))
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
        ours, theirs = self.squared_deviations.shape, other.squared_deviations.shape
        if ours != theirs:
            raise ValueError(f"cannot add statistics of shapes {ours} and {theirs}")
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
