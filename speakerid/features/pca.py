"""Principal components."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from speakerid.features.spectra import Frames


@dataclass(frozen=True)
class PCA:
    """A rotation onto the directions in which some frames vary, the widest first."""

    mean: NDArray[np.float32]
    axes: NDArray[np.float32]
    """(dimensions, dimensions), one direction in each column."""
    variances: NDArray[np.float32]
    """Along each axis."""

    @classmethod
    def fit(cls, frames: Frames) -> Self:
        """Find every axis of (frames, dimensions)."""
        mean = frames.mean(axis=0, dtype=np.float64)
        centred = frames - mean
        variances, axes = np.linalg.eigh(centred.T @ centred / len(frames))
        variances, axes = variances[::-1].clip(min=0), axes[:, ::-1]
        # LAPACK builds disagree on signs, so each axis gets a positive largest entry.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
        return cls(
            mean.astype(np.float32), axes.astype(np.float32, "C"), variances.astype(np.float32)
        )

    def project(self, frames: Frames, size: int | None = None) -> Frames:
        """Return coordinates on the first `size` axes, or on all of them."""
        return (frames - self.mean) @ self.axes[:, :size]
