"""Cepstra and their movement, for a take and for any copies of it."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speakerid.features.augmentation import Copies
from speakerid.features.cepstra import cepstra, deltas
from speakerid.features.envelope import NARROW, WIDE

Floats = NDArray[np.float32]

_CEPSTRA = {WIDE: 48, NARROW: 34}
_SLOPES, _BENDS, _TRENDS = 20, 15, 12
# Only the coarse shape and its movement say which sound a frame is.
_SOUND_CEPSTRA, _SOUND_SLOPES = 14, 9
_FLOOR = 2e-5  # of the mean power; what lies below it differs between codecs
_NOISE_QUANTILE = 10  # the quietest tenth of each band is taken to be its noise
_LEAST_LEVEL = 0.02  # keeps a take of one steady level from weighing nothing

_IMPULSES = np.eye(13, dtype=np.float32)
# What each of the six frames on either side adds to a frame's slope, bend and trend.
_FILTERS = np.array(
    [
        deltas(_IMPULSES, width=3)[6],
        deltas(deltas(_IMPULSES, width=3), width=2)[6],
        deltas(_IMPULSES, width=6)[6],
    ]
)


class FrameTuning(NamedTuple):
    """How frames are made. A model stores these, since it fits no others."""

    least_kept: float
    """The share of a band's power that subtracting its noise must leave."""
    root: float
    """The power of the compression. Near 0 it is the logarithm; higher plays down the valleys."""
    cms: float
    """How much of the cepstral mean is removed before frames are sorted by sound."""
    loudness_power: float
    """How strongly quiet frames are discounted. They tell more of the room than of the voice."""


class VoiceFrames(NamedTuple):
    """The active frames of a take. The first axis runs over its copies."""

    features: Floats
    sounds: Floats
    """The few features that say which sound a frame is."""
    weights: Floats


def voice_frames(power: Copies, active: NDArray[np.bool_], tuning: FrameTuning) -> VoiceFrames:
    """Return the frames of band powers, which have the shape (frames, copies, bands)."""
    frames, copies, bands = power.shape
    quietest = max(frames // _NOISE_QUANTILE, 1)
    noise = np.sort(power, axis=0)[:quietest].sum(axis=0) / quietest
    power = np.maximum(power - noise, tuning.least_kept * power)
    level = power[active].mean(axis=(0, 2), keepdims=True)
    logs = np.log(power / level + _FLOOR)
    roots = np.expm1(logs * tuning.root) / tuning.root

    statics = cepstra(roots.reshape(-1, bands), _CEPSTRA[bands], first=0)
    statics = statics.reshape(frames, copies, -1)
    slopes, bends, trends = _movement(statics[..., :_SLOPES])
    parts = [
        statics[..., :_SOUND_CEPSTRA],
        slopes,
        statics[..., _SOUND_CEPSTRA:],
        bends[..., :_BENDS],
        trends[..., :_TRENDS],
    ]
    features = np.concatenate(parts, axis=2)[active].transpose(1, 0, 2)
    sounds = features[..., : _SOUND_CEPSTRA + _SOUND_SLOPES].copy()
    shapes = sounds[..., :_SOUND_CEPSTRA]
    shapes -= tuning.cms * shapes.mean(axis=1, keepdims=True)

    loudness = logs[active].sum(axis=2).T
    loudness -= loudness.min(axis=1, keepdims=True)
    loudness /= loudness.max(axis=1, keepdims=True) + _LEAST_LEVEL
    return VoiceFrames(features, sounds, (loudness + _LEAST_LEVEL) ** tuning.loudness_power)


def _movement(statics: Floats) -> Floats:
    """Return slopes, their slopes and slower trends, in one pass over the frames."""
    frames, reach = len(statics), _FILTERS.shape[1] // 2
    padded = statics.take(np.arange(-reach, frames + reach), axis=0, mode="clip")
    windows = sliding_window_view(padded.ravel(), statics.size)[:: statics[0].size]
    return (_FILTERS @ np.ascontiguousarray(windows)).reshape(-1, *statics.shape)
