"""A space of unit vectors in which a cosine compares voices.

It is an encoder's supervectors, less the directions in which one speaker's takes differ from
each other and from their degraded copies.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import Noise, with_copies
from speakerid.features.envelope import Envelope
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import Vectors, quantise, restore, unit
from speakerid.recipes.passphrase.encoder import Encoder, fit_encoder, voice_frames

Speaker = Sequence[Envelope]
"""One speaker's takes, none longer than a few seconds."""

_EXTRA_RANK = 40  # directions that are followed beyond those kept, which makes those accurate
_PRIOR_TAKES = 100  # a few repeated takes say little of how takes vary


@dataclass(frozen=True)
class Condition:
    """The kind of probe that a space is made for."""

    floor: float
    """The share of the mean power below which the spectrum is ignored."""
    noise: Noise
    copy_share: float
    """How much of a speaker's vector comes from the degraded copies."""
    take_weight: float
    """How strongly differences between real takes are suppressed."""
    copy_weight: float
    """The same for differences between a take and its copies."""
    spare_own: bool
    """Whether to spare each speaker's own direction. Noise shortens a vector, so without this
    the space also suppresses the very speakers that it has learnt from."""


@dataclass(frozen=True)
class View:
    """How takes are turned into frames for one space."""

    condition: Condition
    bands: int
    copies: int

    def frames(self, take: Envelope) -> NDArray[np.float32]:
        """Return the frames of a take and of its copies."""
        power = with_copies(take.within(self.bands), self.copies, self.condition.noise)
        return voice_frames(power, take.active, self.condition.floor)


class Space:
    """Places probes and speakers."""

    def __init__(self, view: View, arrays: Arrays) -> None:
        self.view = view
        self._encode = Encoder(arrays)
        self._centre = arrays["centre"]
        self._nuisance = restore("nuisance", arrays)
        self._suppression = arrays["suppression"]

    def probe(self, pieces: Sequence[Envelope]) -> Vectors:
        """Return the mean of the pieces' unit vectors, so that a long probe scores no higher."""
        bands, floor = self.view.bands, self.view.condition.floor
        frames = (voice_frames(p.power[:, None, :bands], p.active, floor) for p in pieces)
        return self.place(np.concatenate([self._encode(own) for own in frames])).mean(axis=0)

    def takes(self, takes: Speaker) -> Vectors:
        """Return the unit vectors of takes and their copies, as (takes, 1 + copies, size)."""
        return self.place(np.array([self._encode(self.view.frames(take)) for take in takes]))

    def speaker(self, takes: Vectors) -> Vectors:
        """Return the mean of what `takes` gave. It is shorter where they differ."""
        means, share = takes.mean(axis=0), self.view.condition.copy_share
        return (1 - share) * means[0] + share * means.mean(axis=0)

    def place(self, supervectors: Vectors) -> Vectors:
        """Return the unit vectors of supervectors, which lie along the last axis."""
        rows = supervectors.reshape(-1, len(self._centre)) - self._centre
        rows -= (rows @ self._nuisance.T * self._suppression) @ self._nuisance
        return unit(rows).reshape(supervectors.shape)


@dataclass(frozen=True)
class Draft:
    """A space that does not know its nuisance directions yet."""

    view: View
    arrays: Arrays
    variance: float
    """Of one value in a supervector."""
    take_scale: float
    copy_scale: float

    def supervectors(self, speakers: Sequence[Speaker]) -> list[Vectors]:
        """Return each speaker's supervectors, as (takes, 1 + copies, size)."""
        encode = Encoder(self.arrays)
        return [np.array([encode(self.view.frames(t)) for t in takes]) for takes in speakers]

    def differences(self, speakers: Sequence[Vectors]) -> Vectors:
        """Return rows whose summed outer products are the nuisance covariance."""
        rows = []
        for vectors in speakers:
            mean = vectors[:, 0].mean(axis=0)
            of_copies = (vectors[:, 1:] - vectors[:, :1]).reshape(-1, len(mean))
            found = np.concatenate(
                [(vectors[:, 0] - mean) * self.take_scale, of_copies * self.copy_scale]
            )
            if self.view.condition.spare_own:
                own = unit(mean - self.arrays["centre"])
                found -= np.outer(found @ own, own)
            rows.append(found)
        return np.concatenate(rows)

    def finish(
        self, covariance_times: Callable[[Vectors], Vectors], rank: int
    ) -> dict[str, NDArray[Any]]:
        """Return a `Space`'s arrays, given a way to multiply rows by the nuisance covariance.

        One step of subspace iteration and a Nyström approximation find the main directions in
        two such products, each of which is a sum over speakers.
        """
        size = len(self.arrays["centre"])
        start = np.random.default_rng(0).standard_normal((rank + _EXTRA_RANK, size), np.float32)
        basis, _ = _principal(covariance_times(start))
        image = covariance_times(basis)
        values, axes = np.linalg.eigh((image @ basis.T).astype(float))
        live = values > 1e-6 * values.max(initial=0)
        directions, variances = _principal((axes[:, live] / values[live] ** 0.5).T @ image)
        suppression = 1 - (1 + variances[:rank] / self.variance) ** -0.5
        nuisance = quantise("nuisance", directions[:rank])
        return {**self.arrays, **nuisance, "suppression": suppression.astype(np.float32)}


def draft_space(
    view: View, speakers: Sequence[Speaker], components: int, *, share: float = 1.0
) -> tuple[Draft, list[Vectors]]:
    """Fit the encoder and the centre, and return the speakers' supervectors too.

    `share` is the part of the corpus that these speakers are.
    """
    frames = [[view.frames(take) for take in takes] for takes in speakers]
    arrays = fit_encoder([take for takes in frames for take in takes], components)
    encode = Encoder(arrays)
    vectors = [np.array([encode(take) for take in takes]) for takes in frames]
    rows = np.concatenate(vectors).reshape(-1, vectors[0].shape[2])
    takes = sum(map(len, speakers)) / share
    repeats = takes - len(speakers) / share + _PRIOR_TAKES
    draft = Draft(
        view,
        arrays | {"centre": rows.mean(axis=0)},
        variance=float(rows.var(axis=0).mean()) + 1e-12,
        take_scale=(view.condition.take_weight / repeats) ** 0.5,
        copy_scale=(view.condition.copy_weight / takes / max(view.copies, 1)) ** 0.5,
    )
    return draft, vectors


def fit_space(
    view: View, speakers: Sequence[Speaker], components: int, rank: int
) -> tuple[dict[str, NDArray[Any]], list[Vectors]]:
    """Return a `Space`'s arrays for speakers that fit in memory, and their supervectors."""
    draft, vectors = draft_space(view, speakers, components)
    differences = draft.differences(vectors)
    return draft.finish(lambda rows: rows @ differences.T @ differences, rank), vectors


def _principal(rows: NDArray[np.floating]) -> tuple[Vectors, NDArray[np.float64]]:
    """Return orthonormal axes of the rows' span and the rows' energy on each, largest first."""
    rows = rows.astype(float)
    values, axes = np.linalg.eigh(rows @ rows.T)
    live = np.flatnonzero(values > 1e-10 * values.max(initial=0))[::-1]
    return ((axes[:, live] / values[live] ** 0.5).T @ rows).astype(np.float32), values[live]
