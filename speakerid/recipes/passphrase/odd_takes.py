"""Spotting a take that is someone else's, or that says other words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hmmcore import ModelSet
from speakerid.features.envelope import Envelope
from speakerid.recipes.passphrase.general import General
from speakerid.recipes.passphrase.phrase import PhraseJudge, phrase_model

_REFERENCES = 8  # takes that the others are compared with
_STRANGE_VOICE = 1.0  # an impostor's score, which ordinary takes may fall to
_VOICE_GAP = 2.3  # below what the other takes score with each other
_STRANGE_PHRASE = -1.5
_PHRASE_GAP = 2.5


def odd_takes(takes: Sequence[Envelope], general: General, judge: PhraseJudge | None) -> list[bool]:
    """Say of each take whether it matches the others poorly, and far worse than they match."""
    vectors = np.array([general.space.probe([take]) for take in takes])
    voices = (vectors @ vectors[:_REFERENCES].T - general.impostors.mean) / general.impostors.spread
    odd = _outliers(voices, _STRANGE_VOICE, _VOICE_GAP)
    if judge:
        models = ModelSet(phrase_model(judge.states([take])) for take in takes[:_REFERENCES])
        phrases = judge.scores(models, [judge.frames(take) for take in takes])
        odd |= _outliers(phrases, _STRANGE_PHRASE, _PHRASE_GAP)
    return odd.tolist()


def _outliers(scores: NDArray[np.float64], strange: float, gap: float) -> NDArray[np.bool_]:
    """Find them from the scores of each take against each of the first takes."""
    references = scores.shape[1]
    scores[:references] = (scores[:references] + scores[:references].T) / 2
    np.fill_diagonal(scores[:references], -np.inf)
    # One good match is enough to vouch for a take, unless there are many to choose from.
    support = np.sort(scores, axis=1)[:, -1 - references // 6]
    # Two takes have only each other, so they are held to the least that is usual.
    usual = np.median(support) if len(scores) > 2 else strange + gap / 2
    return support < min(max(strange, (usual - gap) / 2 + strange), usual - gap)
