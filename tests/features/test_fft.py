"""The vector FFT on each of hmmcore's instruction sets."""

import numpy as np
import pytest

import hmmcore
from speakerid.features.spectra import fft_size, power_spectra

SAMPLES = np.random.default_rng(0).normal(size=6000).astype(np.float32)


@pytest.fixture(autouse=True)
def _restore_the_instruction_set():
    before = hmmcore.instruction_set()
    yield
    hmmcore.use_instruction_set(before)


@pytest.mark.parametrize("name", hmmcore.instruction_sets())
def test_every_size_and_number_of_frames_matches_numpy(name):
    hmmcore.use_instruction_set(name)
    for length in [*range(3, 70), 160, 255, 256, 257, 320, 800, 1025, 4000]:
        count, hop = 1 + length % 37, 1 + length % 50
        samples = SAMPLES[: length + (count - 1) * hop]
        frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), length)[::hop]
        frames = frames - 0.97 * np.c_[frames[:, 0], frames[:, :-1]]
        expected = abs(np.fft.rfft(frames * np.hamming(length), fft_size(length))) ** 2
        power = power_spectra(samples, length=length, hop=hop, preemphasis=0.97)
        np.testing.assert_allclose(power, expected, atol=2e-6 * expected.max())


@pytest.mark.skipif(len(hmmcore.instruction_sets()) < 2, reason="this CPU has one instruction set")
def test_hmmcores_choice_governs_it():
    """Only the baseline build lacks fused multiply-adds, so it rounds differently."""
    spectra = []
    for name in hmmcore.instruction_sets()[:2]:
        hmmcore.use_instruction_set(name)
        spectra.append(power_spectra(SAMPLES, length=320, hop=160))
    assert not np.array_equal(*spectra)
