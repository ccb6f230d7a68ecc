"""Spotting a take that is someone else's, that says other words, or that copies another."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speakerid.features.envelope import NARROW, Envelope
from speakerid.features.spectra import Frames
from speakerid.recipes.passphrase.general import Scale
from speakerid.recipes.passphrase.views import View
from speakerid.recogniser.spotter.model import Spotter

_REFERENCES = 8  # takes that the others are compared with
_STRANGE_VOICE = 1.0  # an impostor's score, which ordinary takes may fall to
_VOICE_GAP = 2.3  # below what the other takes score with each other
_OTHER_WORDS = 0.75  # of `Spotter.agreement`

_COPY_FRAMES, _COPY_SHIFT = 100, 6
# Mean difference in log power. Lossy copies stay below this, and two takes above about 0.25.
_COPY_DISTANCE = 0.13


def odd_voices(takes: Sequence[Envelope], view: View, scale: Scale) -> list[bool]:
    """Say of each take whether its voice matches the others poorly, and far worse than they do."""
    vectors = np.array([view.probe([take]).vector for take in takes])
    support = _support((vectors @ vectors[:_REFERENCES].T - scale.mean) / scale.spread)
    # Two takes have only each other, so they are held to the least that is usual.
    usual = np.median(support) if len(takes) > 2 else _STRANGE_VOICE + _VOICE_GAP / 2
    # Where the other takes match very well, what counts as strange rises with them.
    strange = _STRANGE_VOICE + max(usual - _VOICE_GAP, 0) / 2
    return (support < min(strange, usual - _VOICE_GAP)).tolist()


def odd_words(takes: Sequence[Envelope], spotter: Spotter) -> list[bool]:
    """Say of each take whether no other says its words."""
    return (_support(spotter.agreement(takes, takes[:_REFERENCES])) < _OTHER_WORDS).tolist()


def copied_takes(takes: Sequence[Envelope]) -> list[bool]:
    """Say of each take whether it is one of those just before it, in another format or level."""
    starts = [np.log(take.power[:_COPY_FRAMES, :NARROW] + 0.01) for take in takes]
    return [
        any(_distance(start, other) < _COPY_DISTANCE for other in starts[:at][-_REFERENCES:])
        for at, start in enumerate(starts)
    ]


def _distance(one: Frames, other: Frames) -> float:
    """Return the mean difference where the two line up best."""
    frames = min(len(one), len(other))
    middle = one[_COPY_SHIFT : frames - _COPY_SHIFT].T
    shifted = sliding_window_view(other[:frames], middle.shape[1], axis=0)
    return float(np.abs(shifted - middle).mean(axis=(1, 2)).min())


def _support(scores: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return how well each take is vouched for, from its scores against each of the first takes."""
    references = scores.shape[1]
    mutual = (scores[:references] + scores[:references].T) / 2
    np.fill_diagonal(mutual, -np.inf)
    # One good match is enough, unless there are many to choose from.
    return np.sort([*mutual, *scores[references:]], axis=1)[:, -1 - references // 6]
