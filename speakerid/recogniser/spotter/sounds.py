"""Features that say which sound a frame is, whoever says it: an LDA of spliced cepstra.

They use only the telephone band, so that one model of a phrase serves every sample rate.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmcore import GMM
from speakerid.features.cepstra import cepstra
from speakerid.features.envelope import NARROW, Envelope
from speakerid.features.spectra import Frames
from speakerid.model_files import Arrays

CONTEXT = 4
"""Frames on either side that a frame's features depend on."""

Splicer = Callable[[Envelope], Frames]
"""Gives a row of cepstra for each active frame of a take, with those of its neighbours."""

_TAPS = np.arange(0, 2 * CONTEXT + 1, 2)
_COSINES = cepstra(np.eye(NARROW, dtype=np.float32), 14, first=0)
_FEATURES = 16
_COMPONENTS = 64
_RIDGE = 1e-3

_FLOOR = np.float32(3e-4)  # of a take's mean power
# Adds a thousandth of a frame's mean power to each band, which hides the depth of its valleys.
_FLOORING = np.eye(NARROW, dtype=np.float32) + np.float32(1e-3 / NARROW)
_DIGITAL_SILENCE = np.float32(1e-20)
_LEVELS = np.arange(len(_TAPS)) * _COSINES.shape[1]  # the columns of c0
_LEVELLING = np.eye(len(_TAPS) * _COSINES.shape[1], dtype=np.float32)
_LEVELLING[np.ix_(_LEVELS, _LEVELS)] -= 1 / len(_TAPS)


def log_power(take: Envelope) -> Frames:
    """Return a take's log band powers, against its own level."""
    power = take.power[:, :NARROW]
    spoken = power[take.active]
    return np.log(power * (spoken.size / float(spoken.sum())) + _FLOOR)


def normalised(take: Envelope) -> Frames:
    """Splice a whole take, less its cepstral mean and half its spread, which tell of the voice."""
    statics = log_power(take) @ _COSINES
    averaging = take.active / np.float32(np.count_nonzero(take.active))
    statics -= averaging.dot(statics)
    statics /= np.sqrt(np.sqrt(averaging.dot(statics * statics)) + 1e-3)
    return _splice(padded(statics))[take.active]


def local(power: Frames) -> Frames:
    """Splice all but the first and last CONTEXT frames of a stream, which has no mean to remove."""
    statics = np.log(power[:, :NARROW] @ _FLOORING + _DIGITAL_SILENCE) @ _COSINES
    return _splice(statics)


def as_in_a_stream(take: Envelope) -> Frames:
    """Splice a take as `local` would, less its level, so that a projection learns no level."""
    return local(padded(take.power))[take.active] @ _LEVELLING


def padded(frames: Frames) -> Frames:
    """Give the first and last frames a context of themselves."""
    return frames.take(np.arange(-CONTEXT, len(frames) + CONTEXT), axis=0, mode="clip")


def _splice(frames: Frames) -> Frames:
    count = len(frames) - 2 * CONTEXT
    return frames.take(_neighbours(count), axis=0).reshape(count, -1)


@lru_cache(8)
def _neighbours(count: int) -> NDArray[np.intp]:
    return np.arange(count)[:, None] + _TAPS


class Sounds:
    """A projection of spliced frames, and the filler: a mixture that stands for any sound."""

    def __init__(self, arrays: Arrays) -> None:
        self._projection, self._centre = arrays["projection"], arrays["centre"]
        self.filler = GMM.from_parameters(arrays["weights"], arrays["means"], arrays["covars"])
        means, precisions = arrays["means"], 1 / arrays["covars"]
        self._terms = np.hstack([means * precisions, -precisions / 2]).T.astype(np.float32)
        logs = np.log(precisions / (2 * np.pi)) - means**2 * precisions
        self._peaks = (np.log(arrays["weights"] + 1e-30) + logs.sum(axis=1) / 2).astype(np.float32)

    def project(self, spliced: Frames) -> Frames:
        """Return features in which one sound has unit variance, over all who say it."""
        return spliced @ self._projection - self._centre

    def nearest_sound(self, frames: Frames) -> Frames:
        """Return the log density of the filler's best component, which is quicker than the sum."""
        powers = np.concatenate([frames, frames * frames], axis=1)
        return np.maximum.reduce(powers @ self._terms + self._peaks, axis=1)


class Word(NamedTuple):
    """Many people's takes of one word."""

    takes: Sequence[Envelope]
    classes: NDArray[np.intp]
    """Which of the word's sounds each active frame is."""


def fit_sounds(
    splice: Splicer, words: Sequence[Word], anything: Sequence[Envelope]
) -> dict[str, NDArray[Any]]:
    """Return the arrays of `Sounds`. The filler is fitted to `anything`."""
    spliced = [np.concatenate([splice(take) for take in word.takes]) for word in words]
    deviations = []
    for frames, word in zip(spliced, words, strict=True):
        members = np.eye(word.classes.max() + 1, dtype=np.float32)[word.classes]
        means = members.T @ frames / np.maximum(members.sum(axis=0), 1)[:, None]
        deviations.append(frames - means[word.classes])
    within, frames = np.cov(np.concatenate(deviations).T), np.concatenate(spliced)
    whitening = np.linalg.inv(np.linalg.cholesky(within + _RIDGE * np.eye(len(within))))
    _, axes = np.linalg.eigh(whitening @ np.cov(frames.T) @ whitening.T)
    projection = (whitening.T @ axes[:, -_FEATURES:]).astype(np.float32)
    centre = frames.mean(axis=0) @ projection
    heard = np.concatenate([splice(take) @ projection - centre for take in anything])
    filler = GMM(_COMPONENTS, variance_floor=0.02, max_iter=15).fit(heard)
    mixture = {"weights": filler.weights_, "means": filler.means_, "covars": filler.covars_}
    return {"projection": projection, "centre": centre} | mixture
