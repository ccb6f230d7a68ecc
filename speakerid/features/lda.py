"""Linear discriminant analysis that gives a whole basis, however few the classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from speakerid.features.spectra import Frames

_RIDGE = 1e-6


@dataclass(frozen=True)
class LDA:
    """Axes along which the pooled within-class covariance W is the identity.

    The first (classes − 1) axes maximise tr(W⁻¹B), the best first. The class means differ along
    no other, so Fisher's criterion leaves the rest open. They are the eigenvectors, in what is
    left, of the mean of (Σ − I)² over the classes' whitened covariances Σ: the directions in
    which the classes' variances differ, the most different first. Each axis has its largest
    entry positive, so the basis does not depend on the LAPACK build.
    """

    mean: NDArray[np.float32]
    axes: NDArray[np.float32]
    """(dimensions, dimensions), one direction in each column."""

    @classmethod
    def fit(cls, classes: list[Frames]) -> Self:
        """Find every axis from one (frames, dimensions) array for each class."""
        shares = np.array([len(frames) for frames in classes]) / sum(map(len, classes))
        means = np.array([frames.mean(axis=0, dtype=np.float64) for frames in classes])
        covariances = np.array([_covariance(f, m) for f, m in zip(classes, means, strict=True)])
        mean = shares @ means
        identity = np.eye(len(mean))
        within = np.tensordot(shares, covariances, 1)
        within += (_RIDGE * within.trace() / len(mean) or 1) * identity
        whiten = np.linalg.inv(np.linalg.cholesky(within)).T

        centres = (means - mean) @ whiten
        rank = min(len(classes) - 1, len(mean))
        axes = whiten @ _eigenvectors(centres.T * shares @ centres)
        rest = axes[:, rank:]
        excess = rest.T @ covariances @ rest - identity[rank:, rank:]
        axes[:, rank:] = rest @ _eigenvectors(np.tensordot(shares, excess @ excess, 1))
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(mean))])
        return cls(mean.astype(np.float32), axes.astype(np.float32))

    def project(self, frames: Frames, size: int | None = None) -> Frames:
        """Return coordinates on the first `size` axes, or on all of them."""
        return (frames - self.mean) @ self.axes[:, :size]


def _covariance(frames: Frames, mean: NDArray[np.float64]) -> NDArray[np.float64]:
    centred = frames - mean
    return centred.T @ centred / len(frames)


def _eigenvectors(symmetric: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.linalg.eigh(symmetric)[1][:, ::-1]
