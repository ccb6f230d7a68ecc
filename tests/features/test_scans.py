"""The compiled passes along frames, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from speakerid.features import _scans
from speakerid.features.runs import find_runs


def powers(*shape, seed=0):
    return np.exp(3 * np.random.default_rng(seed).standard_normal(shape, np.float32))


@pytest.mark.parametrize("length", [0, 1, 2, 5, 200])
@pytest.mark.parametrize("share", [0, 0.1, 0.6, 1])
def test_runs_and_their_widening(length, share):
    flags = np.random.default_rng(length).random(length) < share
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    assert np.array_equal(find_runs(flags), [edges[::2], edges[1::2]])
    near = [flags[max(t - 3, 0) : t + 4].any() for t in range(length)]
    assert _scans.widened(flags, 3).tolist() == near


def test_a_sustained_peak():
    values = powers(50)
    assert _scans.sustained_peak(values, 6) == sliding_window_view(values, 6).min(axis=1).max()
    assert _scans.sustained_peak(values[:5], 6) == -np.inf


def test_levels_above_the_noise():
    bands, noise = powers(40, 10)[:, :7], powers(7, seed=1)
    rise, level = _scans.above_noise(bands, noise, 1e-12)
    raw = 10 * np.log10(np.maximum(bands / noise, 1)).mean(axis=1)
    np.testing.assert_allclose(rise, ndimage.median_filter(raw, 3, mode="nearest"), atol=1e-4)
    excess = np.maximum(bands - noise, 0).sum(axis=1)
    np.testing.assert_allclose(level, 10 * np.log10(excess + 1e-12), atol=1e-4)


def test_a_gaussian_peak_is_found_between_bins():
    centres = np.array([5.0, 9.3, 20.6])
    power = np.exp(-((np.arange(33) - centres[:, None]) ** 2) / 4).astype(np.float32)
    places, lobes = _scans.measure_peaks(power, power.argmax(axis=1), 2)
    assert places == pytest.approx(centres, abs=1e-4)
    assert lobes == pytest.approx(np.sort(power)[:, -5:].sum(axis=1))


def test_an_echo_is_a_convolution_with_the_room():
    direct, looks = powers(90, 44), 1 + powers(44, seed=1)
    beating = np.log(powers(90, 44, seed=2)) / 3
    lags = np.subtract.outer(np.arange(90), np.arange(90))
    echo = np.tril(0.4 * 0.8 ** lags.clip(0, 20)) @ direct
    total = direct + echo
    expected = np.maximum(total + np.sqrt(2 * direct * echo / looks) * beating, 0.15 * total)
    _scans.add_echo(direct, 0.8, 0.4, 20, beating, looks, 0.15)
    np.testing.assert_allclose(direct, expected, rtol=1e-4)
