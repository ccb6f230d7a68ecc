import numpy as np
import pytest
from scipy import signal

from speakerid.experiments.degrade import degrade, microphone_gains, pink_noise, room_response


def decibels(power):
    return 10 * np.log10(power)


@pytest.mark.parametrize("seed", range(5))
def test_response_is_smooth_and_within_six_decibels(seed):
    gains = decibels(microphone_gains(4001, np.random.default_rng(seed)) ** 2)
    assert np.abs(gains).max() <= 6
    assert np.ptp(gains) > 3
    assert np.abs(np.diff(gains, 2)).max() < 1e-3


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_room_has_the_stated_level_and_reverberation_time(rate):
    direct, *tail = room_response(rate, np.random.default_rng(0))
    energy = np.square(tail)
    assert decibels(energy.sum() / direct**2) == pytest.approx(-9)
    # Schroeder's backward integral, fitted from -5 to -35 dB.
    decay = decibels(np.cumsum(energy[::-1])[::-1] / energy.sum())
    fitted = np.flatnonzero((decay < -5) & (decay > -35))
    slope = np.polyfit(fitted / rate, decay[fitted], 1)[0]
    assert -60 / slope == pytest.approx(0.25, rel=0.05)


def test_noise_has_equal_power_in_each_octave():
    noise = pink_noise(320_000, 16000, np.random.default_rng(0))
    hertz, power = signal.periodogram(noise, 16000)
    octaves = [power[(hertz >= low) & (hertz < 2 * low)].sum() for low in 125 * 2 ** np.arange(6)]
    assert np.ptp(decibels(np.array(octaves))) < 0.5


def test_noise_is_fifteen_decibels_below_the_recording():
    samples = np.zeros(160_000)
    samples[:16000] = 0.1 * np.random.default_rng(0).standard_normal(16000)
    degraded = degrade(samples, 16000, np.random.default_rng(1))
    assert degraded.shape == samples.shape
    assert decibels(degraded[32000:].var() / samples.var()) == pytest.approx(-15, abs=0.5)


def test_silence_stays_silent_and_loud_input_stays_in_range():
    rng = np.random.default_rng(0)
    assert not degrade(np.zeros(800), 8000, rng).any()
    assert np.abs(degrade(np.sign(rng.standard_normal(800)), 8000, rng)).max() <= 1
