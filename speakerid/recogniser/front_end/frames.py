"""Cepstra and their movement, for a take and for any copies of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import Copies
from speakerid.features.cepstra import cepstra, deltas
from speakerid.features.envelope import NARROW, WIDE
from speakerid.recogniser.simd._loops import loudness_weights, noiseless_roots, with_movement

Floats = NDArray[np.float32]

_CEPSTRA = {WIDE: 48, NARROW: 34}
_MOVING = np.array([20, 15, 12], np.intp)  # the cepstra that have slopes, bends and trends
# Only the coarse shape and its movement say which sound a frame is.
_SOUND_CEPSTRA, _SOUND_SLOPES = 14, 9
_FLOOR = 2e-5  # of the mean power; what lies below it differs between codecs
_NOISE_QUANTILE = 10  # the quietest tenth of each band is taken to be its noise
_LEAST_LEVEL = 0.02  # keeps a take of one steady level from weighing nothing

_REACH = 6
_IMPULSES = np.eye(2 * _REACH + 1, dtype=np.float32)
# What each of the frames on either side adds to a frame's slope, bend and trend.
_FILTERS = np.array(
    [
        deltas(_IMPULSES, width=3)[_REACH],
        deltas(deltas(_IMPULSES, width=3), width=2)[_REACH],
        deltas(_IMPULSES, width=_REACH)[_REACH],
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
    frames, _, bands = power.shape
    spoken, quietest = active.nonzero()[0], max(frames // _NOISE_QUANTILE, 1)
    power = np.ascontiguousarray(power.transpose(1, 0, 2), np.float32)
    roots, loudness = noiseless_roots(
        power, spoken, quietest, tuning.least_kept, _FLOOR, tuning.root, _REACH
    )
    statics = cepstra(roots, _CEPSTRA[bands], first=0)
    features = with_movement(statics, spoken, _FILTERS, _MOVING, _SOUND_CEPSTRA)
    sounds = features[..., : _SOUND_CEPSTRA + _SOUND_SLOPES].copy()
    shapes = sounds[..., :_SOUND_CEPSTRA]
    shapes -= np.full((1, len(spoken)), tuning.cms / len(spoken), np.float32) @ shapes
    weights = loudness_weights(loudness, spoken, _LEAST_LEVEL, tuning.loudness_power)
    return VoiceFrames(features, sounds, weights)
