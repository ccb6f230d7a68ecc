"""GMM supervectors: how a take says each kind of sound, against the average of a UBM."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmcore import GMM
from speakerid.features.augmentation import Copies
from speakerid.model_files import Arrays
from speakerid.recogniser.front_end.frames import Floats, FrameTuning, VoiceFrames, voice_frames
from speakerid.recogniser.simd._loops import sums_to_shifts, weighted_shares

TRAINING_FRAMES = 40_000

_ITERATIONS = 15
_DECORRELATION = 0.7  # Whitening in full would magnify the directions that hold only noise.
_LEAST_SIZE = 0.1


class ShiftTuning(NamedTuple):
    """How a take's statistics become a supervector. A model stores these."""

    relevance: float
    """MAP's relevance factor, in frames."""
    offset_gain: float
    """The weight of the offset: the shift that all sounds have in common."""
    offset_limit: float
    """The offset's mean square beyond which it fades. A voice alone makes only a small one."""
    size_power: float
    """How far each sound's shift is scaled to one size, so that no odd sound decides a match."""


class Supervectors(NamedTuple):
    """One row for each copy of a take."""

    vectors: Floats
    offset: Floats
    """The offset's mean square, which a room or a microphone raises."""


class Extractor:
    """A UBM that sorts frames by sound, and the average frame of each sound."""

    def __init__(self, arrays: Arrays) -> None:
        self._ubm = GMM.from_parameters(arrays["weights"], arrays["means"], arrays["covars"])
        self._whitening = arrays["whitening"]
        self._averages = arrays["averages"] @ self._whitening
        self._frame_tuning = FrameTuning(*arrays["frame_tuning"].tolist())
        self._tuning = ShiftTuning(*arrays["shift_tuning"].tolist())

    def __call__(self, power: Copies, active: NDArray[np.bool_]) -> Supervectors:
        return self.of_frames(voice_frames(power, active, self._frame_tuning))

    def of_frames(self, frames: VoiceFrames) -> Supervectors:
        """Return the supervectors of frames that were made with this extractor's tuning."""
        copies, count, _ = frames.features.shape
        posteriors = self._ubm.predict_proba(frames.sounds.reshape(copies * count, -1))
        shares, counts = weighted_shares(posteriors, frames.weights)
        sums = shares.mT @ frames.features @ self._whitening
        offsets = sums_to_shifts(sums, counts, self._averages, *self._tuning, _LEAST_SIZE)
        return Supervectors(sums.reshape(copies, -1), offsets)


def fit_extractor(
    takes: Sequence[VoiceFrames],
    *,
    components: int,
    softness: float,
    frame_tuning: FrameTuning,
    shift_tuning: ShiftTuning,
) -> dict[str, NDArray[Any]]:
    """Return an `Extractor`'s arrays.

    `softness` is the power of the UBM's likelihoods. Below 1, a frame informs several components.
    """
    rng = np.random.default_rng(0)
    share = TRAINING_FRAMES / sum(take.weights.size for take in takes)
    chosen = [(take, rng.random(take.weights.shape) < share) for take in takes]
    features = np.concatenate([take.features[picks] for take, picks in chosen])
    sounds = np.concatenate([take.sounds[picks] for take, picks in chosen])
    ubm = GMM(components, variance_floor=0.02, max_iter=_ITERATIONS).fit(sounds)
    live = ubm.weights_ > 0
    means, covars = ubm.means_[live], ubm.covars_[live]
    # A Gaussian raised to a power is a wider Gaussian with another weight.
    weights = ubm.weights_[live] ** softness * covars.prod(axis=1) ** ((1 - softness) / 2)
    soft = {"weights": weights / weights.sum(), "means": means, "covars": covars / softness}

    shares = GMM.from_parameters(**soft).predict_proba(sounds).astype(np.float32)
    shares *= np.concatenate([take.weights[picks] for take, picks in chosen])[:, None]
    counts = shares.sum(axis=0)[:, None] + 1e-3
    centre = features.mean(axis=0)
    features -= centre
    averages = shares.T @ features / counts
    scatter = (features.T * shares.sum(axis=1)) @ features - (counts * averages).T @ averages
    return soft | {
        "averages": averages + centre,
        "whitening": _whitening(scatter.astype(float) / counts.sum()),
        "frame_tuning": np.array(frame_tuning),
        "shift_tuning": np.array(shift_tuning),
    }


def _whitening(covariance: NDArray[np.float64]) -> Floats:
    spread = np.sqrt(covariance.diagonal().clip(min=1e-6))
    correlation = _DECORRELATION * covariance / np.outer(spread, spread)
    np.fill_diagonal(correlation, 1)
    values, axes = np.linalg.eigh(correlation)
    return ((axes / np.sqrt(values)) @ axes.T / spread[:, None]).astype(np.float32)
