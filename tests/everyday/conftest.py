"""Everyday trouble, end to end with the default recipe. The voices are synthetic."""

import itertools
import shutil

import pytest

from speakerid import SpeakerBank
from speakerid.synthetic import Voice
from tests.audio.encoding import with_libsndfile
from tests.everyday.fronts import CommandLine, Python


@pytest.fixture(scope="session")
def three_speakers(tmp_path_factory):
    voices = {"민수": Voice.from_seed(0), "Ana": Voice.from_seed(1), "Bo": Voice.from_seed(2)}
    with SpeakerBank(tmp_path_factory.mktemp("everyday") / "voices.db") as bank:
        bank.enroll_many(
            {name: [voice.say(take=take) for take in (1, 2, 3)] for name, voice in voices.items()}
        )
    return bank.path


@pytest.fixture(params=[Python, CommandLine])
def front(request):
    return request.param


@pytest.fixture
def bank(front, three_speakers, tmp_path):
    """민수, Ana and Bo, who are voices 0, 1 and 2."""
    return front(shutil.copy(three_speakers, tmp_path))


@pytest.fixture
def new_bank(front, tmp_path):
    return front(tmp_path / "new.db")


@pytest.fixture
def file(tmp_path):
    """Save a file's bytes, or `(samples, rate)` as a WAV, and return the path."""
    numbers = itertools.count()

    def save(content, name=None):
        path = tmp_path / (name or f"{next(numbers)}.wav")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else with_libsndfile(*content))
        return path

    return save
