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
from speakerid.recipes.passphrase.phrase import PhraseJudge, phrase_model

_SAMPLE = 24  # speakers
_TAKES = 2  # of each
# Phrase scores between different people. Those who share words have a median of -2 to 1, and
# those who do not have -6 to -3.
_SHARED = -2.4
_OTHER_WORDS = -5.0


class Peers:
    """A sample of the population's phrase models and takes."""

    def __init__(self, judge: PhraseJudge, arrays: Arrays) -> None:
        self._judge = judge
        self._arrays = arrays

    def include(self, states: Frames, takes: Sequence[Envelope]) -> bool:
        """Say whether the speaker with this phrase model and these takes says the shared phrase."""
        return bool(np.median(self.likeness(states, takes)) >= self._arrays["least"])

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
    typical = np.median(pairs[~np.eye(len(pairs), dtype=bool)])
    return arrays | {"least": np.array((typical + _OTHER_WORDS) / 2)} if typical >= _SHARED else {}
