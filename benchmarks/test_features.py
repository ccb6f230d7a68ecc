"""The front end that a bank runs, and `mfcc`, against three libraries' MFCCs."""

import librosa
import numpy as np
import pytest
import python_speech_features
import scipy.signal

from speakerid.audio import load_audio
from speakerid.features.cepstra import mfcc
from speakerid.features.endpoints import find_speech
from speakerid.features.envelope import Envelope, envelope_arrays
from speakerid.recipes.passphrase.views import ADAPTED
from speakerid.recogniser.front_end.frames import voice_frames
from speakerid.synthetic import Voice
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


def mfcc_peers(samples):
    padded = np.pad(samples, 56)  # librosa centres the 400-sample window in a 512-sample frame.
    with_librosa(padded)  # Its first call imports and compiles for seconds.
    return {
        "librosa": lambda: with_librosa(padded),
        "python_speech_features": lambda: with_python_speech_features(samples),
        "kaldi-native-fbank": lambda: kaldi_mfcc(samples),
    }


def front_end(audio):
    envelope = Envelope.from_arrays(envelope_arrays(find_speech(audio)))
    pieces = envelope.pieces(400)
    return [voice_frames(piece.power[:, None], piece.active, ADAPTED.frames) for piece in pieces]


@pytest.mark.parametrize("seconds", [1, 60])
def test_front_end(race, seconds):
    """Endpoints, pitch, envelope and 95 features a frame. The peers make only 13 MFCCs."""
    take, rate = Voice.from_seed(0).say()
    audio = load_audio((np.resize(take, rate * seconds), rate))
    peers = mfcc_peers(audio.samples)
    pieces = race(f"the front end on {seconds} s", lambda: front_end(audio), peers).results["ours"]
    assert sum(piece.weights.size for piece in pieces) > 50 * seconds


@pytest.mark.parametrize("seconds", [1, 60])
def test_mfcc(race, seconds):
    noise = np.random.default_rng(0).normal(0, 0.05, 16000 * seconds)
    samples = scipy.signal.lfilter([1], [1, -0.8], noise).astype(np.float32)
    peers = mfcc_peers(samples)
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
