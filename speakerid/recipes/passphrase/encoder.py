"""From frames to a supervector: how a speaker says each kind of sound, against the average."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmcore import GMM
from speakerid.features.augmentation import Copies
from speakerid.features.cepstra import cepstra, deltas
from speakerid.features.envelope import NARROW, WIDE
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import Vectors

_CEPSTRA = {WIDE: 48, NARROW: 34}
_SLOPES, _BENDS, _TRENDS = 20, 15, 12
# Only the coarse shape and its movement say which sound a frame is.
_SOUND_CEPSTRA, _SOUND_SLOPES = 14, 9

_SOFTNESS = 0.5  # the power of the likelihoods; a frame then informs several components
_RELEVANCE = 3.0  # frames
_OFFSET_SHARE = 0.4  # of what all sounds have in common, which is part voice and part microphone
_DECORRELATION = 0.7
_COMPRESSION = 0.75
TRAINING_FRAMES = 40_000


def voice_frames(power: Copies, active: NDArray[np.bool_], floor: float) -> NDArray[np.float32]:
    """Return cepstra and their movement, as (copies, active frames, features).

    `floor` hides what lies below that share of the mean power.
    """
    frames, copies, bands = power.shape
    level = power[active].mean(axis=(0, 2), keepdims=True)
    logs = np.log(power / level + np.float32(floor)).reshape(-1, bands)
    statics = cepstra(logs, _CEPSTRA[bands], first=0).reshape(frames, copies, -1)
    slopes = deltas(statics[..., :_SLOPES], width=3)
    parts = [
        statics[..., :_SOUND_CEPSTRA],
        slopes,
        statics[..., _SOUND_CEPSTRA:],
        deltas(slopes[..., :_BENDS], width=2),
        deltas(statics[..., :_TRENDS], width=6),
    ]
    return np.concatenate(parts, axis=2)[active].transpose(1, 0, 2)


def _sounds(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    return frames[..., : _SOUND_CEPSTRA + _SOUND_SLOPES]


class Encoder:
    """A mixture that sorts frames by sound, and the average frame of each sound."""

    def __init__(self, arrays: Arrays) -> None:
        self._mixture = GMM.from_parameters(arrays["weights"], arrays["means"], arrays["covars"])
        self._averages = arrays["averages"]
        self._whitening = arrays["whitening"]

    def __call__(self, frames: NDArray[np.float32]) -> Vectors:
        """Return one supervector for each copy in `voice_frames`."""
        copies, count, _ = frames.shape
        posteriors = self._mixture.predict_proba(_sounds(frames).reshape(copies * count, -1))
        shares = posteriors.astype(np.float32).reshape(copies, count, -1).transpose(0, 2, 1)
        counts = shares.sum(axis=2, keepdims=True)
        deviations = shares @ frames - counts * self._averages
        deviations -= counts * (_OFFSET_SHARE / count) * deviations.sum(axis=1, keepdims=True)
        shifts = (deviations / (counts + _RELEVANCE)) @ self._whitening
        # Two compressions keep one odd sound, or one odd feature, from deciding the match.
        sizes = np.sqrt(np.vecdot(shifts, shifts) / shifts.shape[2])[..., None]
        shifts /= np.sqrt(sizes + 0.1)
        shifts *= (np.abs(shifts) + 1e-12) ** (_COMPRESSION - 1)
        return shifts.reshape(copies, -1)


def fit_encoder(takes: Sequence[NDArray[np.float32]], components: int) -> dict[str, NDArray[Any]]:
    """Return an `Encoder`'s arrays, from the `voice_frames` of many takes."""
    rng = np.random.default_rng(0)
    share = TRAINING_FRAMES / sum(take.shape[0] * take.shape[1] for take in takes)
    frames = np.concatenate([take[rng.random(take.shape[:2]) < share] for take in takes])
    mixture = GMM(components, variance_floor=0.02, max_iter=15).fit(_sounds(frames))
    live = mixture.weights_ > 0
    means, covars = mixture.means_[live], mixture.covars_[live]
    # A Gaussian raised to a power is a wider Gaussian with another weight.
    weights = mixture.weights_[live] ** _SOFTNESS * covars.prod(axis=1) ** ((1 - _SOFTNESS) / 2)
    soft = {"weights": weights / weights.sum(), "means": means, "covars": covars / _SOFTNESS}

    shares = GMM.from_parameters(**soft).predict_proba(_sounds(frames))
    counts = shares.sum(axis=0)[:, None] + 1e-3
    averages = shares.T @ frames / counts
    scatter = (frames.T.astype(float) @ frames - (counts * averages).T @ averages) / len(frames)
    spread = np.sqrt(scatter.diagonal().clip(min=1e-6))
    correlation = _DECORRELATION * scatter / np.outer(spread, spread)
    np.fill_diagonal(correlation, 1)
    values, axes = np.linalg.eigh(correlation)
    whitening = (axes / np.sqrt(values)) @ axes.T / spread[:, None]
    return soft | {"averages": averages.astype("f4"), "whitening": whitening.astype("f4")}
