"""Calls with a party on each channel, against one voice on two microphones."""

import numpy as np
import pytest

from speakerid.audio import load_audio, load_parties
from speakerid.synthetic import Voice

RATE = 16000


def said(voice, start=0):
    return np.roll(np.resize(Voice(voice).say()[0], RATE * 2), start)


def in_room(samples, seed):
    rng = np.random.default_rng(seed)
    response = rng.standard_normal(3000) * np.exp(-np.arange(3000) / 600)
    response /= 2 * np.linalg.norm(response)
    response[rng.integers(40)] = 1
    return np.convolve(samples, response)[: len(samples)] / 4


@pytest.mark.parametrize("start", [0, 9000], ids=["at once", "in turn"])
def test_each_party_comes_as_it_would_alone(start):
    sides = [said(1), said(3, start) / 4]
    parties = load_parties((np.stack(sides, axis=1), RATE))
    for party, side in zip(parties, sides, strict=True):
        np.testing.assert_allclose(party.samples, load_audio((side, RATE)).samples, atol=1e-6)


@pytest.mark.parametrize(
    "other", [lambda x: x, lambda x: -x / 2, np.zeros_like, lambda x: in_room(x, 1)]
)
def test_one_voice_on_two_channels_is_one_party(other):
    stereo = np.stack([in_room(said(1), 0), other(in_room(said(1), 0))], axis=1), RATE
    (party,) = load_parties(stereo)
    np.testing.assert_array_equal(party.samples, load_audio(stereo).samples)
