"""Spotting a take that is someone else's, that says other words, or that copies another."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hmmcore import ModelSet
from speakerid.features.envelope import NARROW, Envelope
from speakerid.features.spectra import Frames
from speakerid.recipes.passphrase.general import Scale
from speakerid.recipes.passphrase.views import View
from speakerid.recogniser.spotter.phrase import PhraseJudge, phrase_model

_REFERENCES = 8  # takes that the others are compared with
_STRANGE_VOICE = 1.0  # an impostor's score, which ordinary takes may fall to
_VOICE_GAP = 2.3  # below what the other takes score with each other
_STRANGE_PHRASE = -1.5
_PHRASE_GAP = 2.5

_COPY_FRAMES, _COPY_SHIFT = 100, 6
# Mean difference in log power. Lossy copies stay below this, and two takes above about 0.25.
_COPY_DISTANCE = 0.13


def odd_takes(
    takes: Sequence[Envelope], view: View, scale: Scale, judge: PhraseJudge | None
) -> list[bool]:
    """Say of each take whether it matches the others poorly, and far worse than they match."""
    vectors = np.array([view.probe([take]).vector for take in takes])
    voices = (vectors @ vectors[:_REFERENCES].T - scale.mean) / scale.spread
    odd = _outliers(voices, _STRANGE_VOICE, _VOICE_GAP)
    if judge:
        models = ModelSet(phrase_model(judge.states([take])) for take in takes[:_REFERENCES])
        phrases = judge.scores(models, [judge.frames(take) for take in takes])
        odd |= _outliers(phrases, _STRANGE_PHRASE, _PHRASE_GAP)
    return odd.tolist()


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


def _outliers(scores: NDArray[np.float64], strange: float, gap: float) -> NDArray[np.bool_]:
    """Find them from the scores of each take against each of the first takes."""
    references = scores.shape[1]
    mutual = (scores[:references] + scores[:references].T) / 2
    np.fill_diagonal(mutual, -np.inf)
    # One good match is enough to vouch for a take, unless there are many to choose from.
    support = np.sort([*mutual, *scores[references:]], axis=1)[:, -1 - references // 6]
    # Two takes have only each other, so they are held to the least that is usual.
    usual = np.median(support) if len(scores) > 2 else strange + gap / 2
    # Where the other takes match very well, what counts as strange rises with them.
    strange += max(usual - gap, 0) / 2
    return support < min(strange, usual - gap)
