"""MFCCs against librosa, python_speech_features and kaldi-native-fbank, on the same settings."""

import librosa
import numpy as np
import pytest
import python_speech_features
import scipy.signal

from speakerid.features.cepstra import mfcc
from tests.features.kaldi import kaldi_mfcc

HAMMING = np.hamming(400)


def with_librosa(padded):
    decibels = librosa.feature.mfcc(
        y=padded,
        sr=16000,
        n_mfcc=13,
        n_fft=512,
        win_length=400,
        hop_length=160,
        window=HAMMING,
        center=False,
        n_mels=24,
        htk=True,
        mel_norm=None,
    )
    return decibels.T / (10 / np.log(10))


def with_python_speech_features(samples):
    return python_speech_features.mfcc(
        samples, nfilt=24, ceplifter=0, appendEnergy=False, winfunc=lambda length: HAMMING
    )


@pytest.mark.parametrize("seconds", [1, 60])
def test_mfcc(race, seconds):
    noise = np.random.default_rng(0).normal(0, 0.05, 16000 * seconds)
    samples = scipy.signal.lfilter([1], [1, -0.8], noise).astype(np.float32)
    padded = np.pad(samples, 56)  # librosa centres the 400-sample window in a 512-sample frame.
    with_librosa(padded)  # Its first call imports and compiles for seconds.
    peers = {
        "librosa": lambda: with_librosa(padded),
        "python_speech_features": lambda: with_python_speech_features(samples),
        "kaldi-native-fbank": lambda: kaldi_mfcc(samples),
    }
    results = race(
        f"MFCCs of {seconds} s",
        lambda: mfcc(samples, n_cepstra=13, first=0),
        peers,
        targets=dict.fromkeys(peers, 2.5),
    ).results

    ours = results["ours"]
    np.testing.assert_allclose(ours, results["kaldi-native-fbank"], atol=2e-3)
    # librosa has no pre-emphasis, so it is timed with less to do.
    flat = mfcc(samples, n_cepstra=13, first=0, preemphasis=0)
    np.testing.assert_allclose(flat, results["librosa"], atol=2e-3)
    # This one rounds its filters to whole bins, and scales the power, which moves c0.
    rounded = results["python_speech_features"][: len(ours), 1:]
    assert np.corrcoef(ours[:, 1:].ravel(), rounded.ravel())[0, 1] > 0.95


@pytest.mark.parametrize(("length", "hop"), [(256, 128), (1103, 441)])
def test_mfcc_of_other_frames(race, length, hop):
    samples = np.random.default_rng(0).normal(0, 0.05, 100_003).astype(np.float32)
    results = race(
        f"MFCCs of {length}-sample frames",
        lambda: mfcc(samples, length=length, hop=hop, n_cepstra=13, first=0),
        {"kaldi-native-fbank": lambda: kaldi_mfcc(samples, length=length, hop=hop)},
    ).results
    np.testing.assert_allclose(results["ours"], results["kaldi-native-fbank"], atol=5e-3)
