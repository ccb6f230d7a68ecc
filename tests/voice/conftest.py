import pytest
from threadpoolctl import threadpool_limits

from speakerid.voice import VoiceClassifier, read_vowels
from tests.voice.vowels import clinic


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """Threads only fight over data this small."""
    with threadpool_limits(1):
        yield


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
