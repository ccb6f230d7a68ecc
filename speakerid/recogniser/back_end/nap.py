"""Nuisance attribute projection (NAP): a space of unit vectors in which a cosine compares voices.

Vectors are centred, then shrunk along the directions in which they differ for any reason but the
speaker: between takes, between a take and its degraded copies, and between phrases.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.model_files import Arrays
from speakerid.recogniser.back_end.vectors import Quantised, Vectors, quantise, unit

_EXTRA_RANK = 40  # directions that are followed beyond those kept, which makes those accurate
_PRIOR_TAKES = 100  # a few repeated takes say little of how takes vary


class Space:
    """A centre, and the nuisance directions with how far each is suppressed."""

    def __init__(self, arrays: Arrays) -> None:
        self._centre = arrays["centre"]
        self._directions = Quantised("nuisance", arrays)
        self._suppression = arrays["suppression"]
        self._energy_lost = 1 - (1 - self._suppression) ** 2

    def blend(self, vectors: Vectors, shares: Vectors) -> tuple[Vectors, Vectors]:
        """Return the weighted sum of the rows' unit vectors, and the first row's nuisance.

        The nuisance is its place on the nuisance directions, as shares of its centred length.
        """
        rows = vectors - self._centre
        energy = np.vecdot(rows, rows) + np.float32(1e-20)
        nuisance = self._directions.products(rows)
        # The directions are orthonormal, so lengths are known before anything is subtracted.
        shares = shares / np.sqrt(energy - nuisance**2 @ self._energy_lost)
        blended = shares.dot(rows)
        self._directions.add_to(blended, -shares.dot(nuisance) * self._suppression)
        return blended, nuisance[0] / np.sqrt(energy[0])


class Nuisance(NamedTuple):
    """How strongly each kind of difference is suppressed, against the spread of all vectors."""

    takes: float
    copies: float

    def scales(self, *, speakers: float, takes: float, copies: int) -> "Nuisance":
        """Return what `differences` multiplies its rows by, in a corpus of this size."""
        repeats = takes - speakers + _PRIOR_TAKES
        return Nuisance(
            (self.takes / repeats) ** 0.5, (self.copies / takes / max(copies, 1)) ** 0.5
        )


def differences(speakers: Sequence[Vectors], centre: Vectors, scales: Nuisance) -> Vectors:
    """Return rows whose summed outer products are the nuisance covariance.

    Each speaker's vectors have the shape (takes, 1 + copies, size).
    """
    rows = []
    for vectors in speakers:
        mean = vectors[:, 0].mean(axis=0)
        of_takes = vectors[: len(vectors) * (len(vectors) > 1), 0] - mean
        of_copies = (vectors[:, 1:] - vectors[:, :1]).reshape(-1, len(mean))
        found = np.concatenate([of_takes * scales.takes, of_copies * scales.copies])
        # Noise shortens a vector. Unless its direction is spared, the space would suppress the
        # very speakers whom it has learnt from.
        own = unit(mean - centre)
        rows.append(found - np.outer(found @ own, own))
    return np.concatenate(rows)


def fit_space(
    centre: Vectors, variance: float, covariance_times: Callable[[Vectors], Vectors], rank: int
) -> dict[str, NDArray[Any]]:
    """Return a `Space`'s arrays, given a way to multiply rows by the nuisance covariance.

    `variance` is that of one value in a vector. One step of subspace iteration and a Nyström
    approximation find the main directions in two products, each of which is a sum over speakers.
    """
    start = np.random.default_rng(0).standard_normal((rank + _EXTRA_RANK, len(centre)), np.float32)
    basis, _ = _principal(covariance_times(start))
    image = covariance_times(basis)
    values, axes = np.linalg.eigh((image @ basis.T).astype(float))
    live = values > 1e-6 * values.max(initial=0)
    whitening = (axes[:, live] / values[live] ** 0.5).astype(np.float32)
    directions, variances = _principal(whitening.T @ image)
    suppression = 1 - (1 + variances[:rank] / (variance + 1e-12)) ** -0.5
    nuisance = quantise("nuisance", directions[:rank])
    return {"centre": centre, **nuisance, "suppression": suppression.astype(np.float32)}


def _principal(rows: Vectors) -> tuple[Vectors, NDArray[np.float64]]:
    """Return orthonormal axes of the rows' span and the rows' energy on each, largest first."""
    exact = rows.astype(float)
    values, axes = np.linalg.eigh(exact @ exact.T)
    live = np.flatnonzero(values > 1e-10 * values.max(initial=0))[::-1]
    return (axes[:, live] / values[live] ** 0.5).T.astype(np.float32) @ rows, values[live]
