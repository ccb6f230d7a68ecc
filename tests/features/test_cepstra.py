import numpy as np
import pytest
import scipy.fft
import scipy.signal
from sklearn import decomposition

from speakerid.errors import SettingsError
from speakerid.features.cepstra import cepstra, deltas, mfcc, subtract_mean
from speakerid.features.filterbanks import band_edges, filter_bank, log_energies
from speakerid.features.pca import PCA
from speakerid.features.spectra import fft_size, power_spectra
from speakerid.synthetic import Voice
from tests.features.kaldi import kaldi_mfcc

SPEECH = Voice.from_seed(3).say()[0]
FRAMES = np.random.default_rng(0).normal(size=(200, 24)).astype(np.float32)


@pytest.mark.parametrize("length", [3, 4, 5, 100, 255, 256, 257, 400, 2048])
@pytest.mark.parametrize("count", [1, 15, 16, 17, 50])
def test_power_spectra_match_numpy(length, count):
    rng = np.random.default_rng([length, count])
    hop = int(rng.integers(1, 2 * length))
    samples = rng.normal(size=length + (count - 1) * hop + rng.integers(hop))
    frames = np.lib.stride_tricks.sliding_window_view(samples, length)[::hop]
    emphasised = frames - 0.97 * np.c_[frames[:, :1], frames[:, :-1]]
    expected = np.abs(np.fft.rfft(emphasised * np.hamming(length), fft_size(length))) ** 2
    power = power_spectra(samples, length=length, hop=hop)
    assert power.shape == (count, fft_size(length) // 2 + 1)
    np.testing.assert_allclose(power, expected, atol=2e-6 * expected.max())


def test_a_frame_does_not_depend_on_its_neighbours():
    np.testing.assert_array_equal(power_spectra(SPEECH)[7:], power_spectra(SPEECH[7 * 160 :]))


@pytest.mark.parametrize("size", [0, 399])
def test_too_few_samples_give_no_frames(size):
    assert deltas(subtract_mean(mfcc(SPEECH[:size]))).shape == (0, 12)


@pytest.mark.parametrize(("length", "hop"), [(400, 160), (256, 128)])
def test_mfccs_match_kaldi(length, hop):
    samples = np.tile(SPEECH * 32768, 3)
    expected = kaldi_mfcc(samples, length=length, hop=hop, lifter=22)
    found = mfcc(samples, length=length, hop=hop, n_cepstra=13, first=0, lifter=22)
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("knee", [700, 1400, 1e6])
def test_filters_stay_in_their_band_and_sum_to_one_between_peaks(knee):
    weights = filter_bank(20, low=300, high=3400, knee=knee).sum(axis=1)
    edges = band_edges(20, low=300, high=3400, knee=knee)
    hz = np.fft.rfftfreq(512, 1 / 16000)
    assert not weights[(hz <= 300) | (hz >= 3400)].any()
    np.testing.assert_allclose(weights[(hz >= edges[1]) & (hz <= edges[-2])], 1, atol=1e-6)
    steps = np.diff(np.log1p(edges / knee))
    np.testing.assert_allclose(steps, steps[0])


def test_digital_silence_has_finite_energies():
    assert np.isfinite(log_energies(power_spectra(np.zeros(800)), filter_bank(24))).all()


def test_cepstra_are_the_orthonormal_dct():
    expected = scipy.fft.dct(FRAMES, norm="ortho")
    np.testing.assert_allclose(cepstra(FRAMES, 24, first=0), expected, atol=1e-5)
    np.testing.assert_allclose(cepstra(FRAMES, 12), expected[:, 1:13], atol=1e-5)


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize("count", [1, 3, 200])
def test_deltas_are_least_squares_slopes(width, count):
    frames = FRAMES[:count]
    expected = scipy.signal.savgol_filter(frames, 2 * width + 1, 1, 1, axis=0, mode="nearest")
    np.testing.assert_allclose(deltas(frames, width=width), expected, atol=1e-6)


def test_mean_subtraction_removes_a_fixed_response():
    np.testing.assert_allclose(
        subtract_mean(FRAMES + FRAMES[0]), FRAMES - FRAMES.mean(axis=0), atol=1e-5
    )


def test_pca_matches_scikit_learn():
    frames = FRAMES @ FRAMES[:24] + 5
    expected = decomposition.PCA(16).fit(frames.astype(float))
    pca = PCA.fit(frames)
    np.testing.assert_allclose(pca.project(frames, 16), expected.transform(frames), atol=1e-3)
    np.testing.assert_allclose(pca.variances[:16], expected.explained_variance_ * 199 / 200, 1e-5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: power_spectra(SPEECH, hop=0), "hop"),
        (lambda: power_spectra(SPEECH, length=2), "length"),
        (lambda: filter_bank(24, rate=8000, high=7600), "within 0 to 4000 Hz"),
        (lambda: filter_bank(200, n_fft=256), "too narrow"),
        (lambda: cepstra(FRAMES, 24), "at most 23"),
    ],
)
def test_impossible_settings_are_refused(call, cause):
    with pytest.raises(SettingsError, match=cause):
        call()
