import pytest
from threadpoolctl import threadpool_limits

from speakerid.reporting import metrics
from speakerid.voice import VoiceClassifier, classifier, read_vowels
from speakerid.voice.vowel import FULL_BAND
from tests.voice.vowels import clinic


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """Threads only fight over data this small."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def no_telephone_band(monkeypatch):
    """Halves the training, in a test that judges only wide recordings."""
    monkeypatch.setattr(classifier, "served_bands", lambda vowels: [FULL_BAND])


@pytest.fixture
def rough_intervals(monkeypatch):
    """For a test that writes a report and reads none of its intervals."""
    monkeypatch.setattr(metrics, "ROUNDS", 20)


@pytest.fixture(scope="session")
def taught():
    recordings, labels = clinic(["normal", "breathy"], 12)
    return read_vowels(recordings), labels


@pytest.fixture(scope="session")
def unheard():
    recordings, labels = clinic(["normal", "breathy"], 6, seed=100)
    return read_vowels(recordings), labels


@pytest.fixture(scope="session")
def model(taught):
    return VoiceClassifier().fit(*taught)
