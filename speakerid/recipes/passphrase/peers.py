"""Whether a bank's speakers share a phrase, and whether a given speaker says it too.

A cohort that says other words is no measure of an impostor who knows the right ones.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmcore import ModelSet
from speakerid.features.envelope import Envelope
from speakerid.features.spectra import Frames
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.outsiders import robust_spread
from speakerid.recipes.passphrase.phrase import PhraseJudge, phrase_model

_SAMPLE = 24  # speakers
_TAKES = 2  # of each
# Phrase scores between different people. Those who share words have a median of -2 to 1, and
# those who do not have -6 to -3.
_SHARED = -2.4
_OTHER_WORDS = -5.0
_LEAST_SPREAD = 0.4
_REPEATED = -1.0  # between one person's takes
_FEW_FRAMES, _LONGEST_PHRASE = 200, 600


class Peers:
    """A sample of the population's phrase models and takes."""

    def __init__(self, judge: PhraseJudge, arrays: Arrays) -> None:
        self._judge = judge
        self._arrays = arrays

    def deviation(self, states: Frames, takes: Sequence[Envelope]) -> float | None:
        """Return how far a speaker's words fall below the members' likeness, in their spreads.

        None means that they are plainly other words.
        """
        own, typical = np.median(self.likeness(states, takes)), self._arrays["typical"]
        if own < (typical + _OTHER_WORDS) / 2:
            return None
        return float((typical - own) / self._arrays["spread"])

    def likeness(self, states: Frames, takes: Sequence[Envelope]) -> NDArray[np.float64]:
        """Return the mean of both ways of scoring a speaker against each of the sample."""
        models, theirs = self._sample
        own = [self._judge.frames(take) for take in takes[:_TAKES]]
        as_probe = self._judge.scores(models, own).max(axis=0)
        return (as_probe + self._judge.scores(ModelSet([phrase_model(states)]), theirs)[:, 0]) / 2

    @cached_property
    def _sample(self) -> tuple[ModelSet, list[Frames]]:
        states = np.split(self._arrays["states"], self._arrays["state_ends"][:-1])
        frames = np.split(self._arrays["frames"], self._arrays["frame_ends"][:-1])
        return ModelSet(map(phrase_model, states)), frames


def find_peers(
    judge: PhraseJudge, speakers: Sequence[Sequence[Envelope]]
) -> dict[str, NDArray[Any]]:
    """Return the arrays of `Peers`, or none if most of the speakers do not share a phrase."""
    picks = np.linspace(0, len(speakers) - 1, min(len(speakers), _SAMPLE)).astype(int)
    sample = [speakers[pick] for pick in picks]
    states = [judge.states(takes) for takes in sample]
    frames = [judge.frames(takes[0]) for takes in sample]
    arrays = {
        "states": np.concatenate(states),
        "state_ends": np.cumsum([len(own) for own in states]),
        "frames": np.concatenate(frames),
        "frame_ends": np.cumsum([len(own) for own in frames]),
    }
    peers = Peers(judge, arrays)
    pairs = np.array([peers.likeness(*own) for own in zip(states, sample, strict=True)])
    others = pairs[~np.eye(len(pairs), dtype=bool)].reshape(len(pairs), -1)
    typical, spread = np.median(others), robust_spread(np.median(others, axis=1))
    usual = {"typical": np.array(typical), "spread": np.array(np.hypot(spread, _LEAST_SPREAD))}
    return arrays | usual if typical >= _SHARED else {}


def repeats_words(judge: PhraseJudge, takes: Sequence[Envelope]) -> bool:
    """Say whether these takes hold so few different words that an impostor might say them all."""
    frames = [int(take.active.sum()) for take in takes]
    if sum(frames) <= _FEW_FRAMES:
        return True
    if len(takes) == 1 or max(frames) > _LONGEST_PHRASE:
        return False
    first = ModelSet([phrase_model(judge.states(takes[:1]))])
    return bool(np.median(judge.scores(first, [judge.frames(t) for t in takes[1:4]])) >= _REPEATED)
