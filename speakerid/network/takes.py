"""The part of a take that a network hears, and the quality measures that go with it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speakerid.features.endpoints import HOP, Speech
from speakerid.features.spectra import Frames
from speakerid.network.fbank import RATE, Fbank

MARGIN = 2400
"""Samples that are kept on each side. Without them, CAM++ errs a quarter more often on a word."""

_WIDE_BAND = 7500  # Hz


class Quality(NamedTuple):
    """What makes a network's cosines higher or lower, whoever speaks."""

    seconds: float
    snr: float
    narrow: bool
    """Whether the upper bands are empty, as by telephone."""

    @classmethod
    def of(cls, speech: Speech) -> "Quality":
        seconds = int(speech.active.sum()) * HOP / RATE
        return cls(seconds, speech.snr, speech.bandwidth < _WIDE_BAND)


def speech_frames(speech: Speech, fbank: Fbank) -> Frames:
    """Return the filter banks of the words, which do not depend on the recording's level.

    At a full scale of 1, the log's floor lies where WeSpeaker's dither puts it in training. So
    one reference set serves both makers.
    """
    samples = speech.audio.samples[max(speech.start - MARGIN, 0) : speech.stop + MARGIN]
    return replace(fbank, full_scale=1).frames(samples / (2 * np.abs(samples).max()))
