"""Synthetic voices, one after another, at known times."""

from functools import cache

import numpy as np

from speakerid.audio import load_audio
from speakerid.features.endpoints import RATE, find_speech
from speakerid.synthetic import OTHER_PHRASE, Voice

FAMILY = {"민수": 0, "Ana": 1, "Bo": 2}
STRANGER = 10


@cache
def phrase(who, take=9):
    return Voice(FAMILY.get(who, who)).say(take=take)[0]


@cache
def chatter(who, take=0):
    return Voice(FAMILY.get(who, who)).say(OTHER_PHRASE, take=take)[0]


def takes(who):
    return [(phrase(who, take), RATE) for take in range(3)]


def words(samples):
    """Return just the speech."""
    return find_speech(load_audio((samples, RATE))).samples


def span(parts, number):
    """Return when the speech of one part starts and ends, once they are joined."""
    before = sum(map(len, parts[:number])) / RATE
    return before + np.array(find_speech(load_audio((parts[number], RATE))).span)


def recording(*parts):
    return np.concatenate(parts, dtype=np.float32), RATE


def chime():
    time = np.arange(RATE // 6) / RATE
    return (0.6 * np.exp(-8 * time) * np.sin(2 * np.pi * np.outer([660, 880], time))).ravel()


@cache
def evening():
    """Return a stream, and who says their phrase in it when."""
    parts = [chatter("Bo"), phrase("Ana"), chatter(STRANGER), phrase(STRANGER), phrase("민수")]
    parts += [chatter("Ana"), words(phrase("Bo"))]
    said = [(name, span(parts, number)) for name, number in [("Ana", 1), ("민수", 4), ("Bo", 6)]]
    return recording(*parts)[0], said


def as_pcm(samples):
    return np.rint(samples * 32767).astype("<i2").tobytes()
