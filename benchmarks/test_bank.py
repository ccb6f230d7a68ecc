"""From a file to an answer with 200 synthetic speakers, in a running process and from cold."""

import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from speakerid import SpeakerBank
from speakerid.synthetic import Voice

SPEAKERS = 200
TAKES = 3


def one_second(voice, take):
    """The middle second of a take."""
    samples, rate = voice.say(take=take)
    start = (len(samples) - rate) // 2
    return samples[start : start + rate], rate


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    voices = {str(seed): Voice.from_seed(seed) for seed in range(SPEAKERS)}
    with SpeakerBank(tmp_path_factory.mktemp("bank") / "voices.db") as bank:
        bank.enroll_many(
            {
                name: [one_second(voice, take) for take in range(TAKES)]
                for name, voice in voices.items()
            }
        )
        yield bank


@pytest.fixture
def door(tmp_path):
    soundfile.write(tmp_path / "door.wav", *one_second(Voice.from_seed(7), TAKES))
    return tmp_path / "door.wav"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_file_to_answer(race, bank, door):
    resemblyzer = pytest.importorskip("resemblyzer", reason="`make bench` installs it")
    pytest.importorskip("torch").set_num_threads(1)
    encoder = resemblyzer.VoiceEncoder("cpu", verbose=False)

    def embed(samples):
        return encoder.embed_utterance(resemblyzer.preprocess_wav(samples))

    enrolled = np.array([embed(one_second(Voice.from_seed(n), 0)[0]) for n in range(SPEAKERS)])

    def peer():
        # Given the path, Resemblyzer would be slower: it reads files through librosa.
        return np.argmax(enrolled @ embed(soundfile.read(door, dtype="float32")[0]))

    peers = {"Resemblyzer": peer}
    found = race("identify", lambda: bank.identify(door), peers, targets={"Resemblyzer": 4})
    check = race("verify", lambda: bank.verify("7", door), peers)
    assert found.results["ours"].speaker == "7"
    assert check.results["ours"]


def test_cold_start(race, bank, door, tmp_path):
    # As after an ordinary install, both sides have their byte code compiled already.
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(tmp_path / "compiled")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def python(*arguments):
        command = [sys.executable, *arguments]
        return lambda: subprocess.run(command, env=environment, capture_output=True, check=True)

    imports = "import numpy, scipy.fft, soundfile"
    outcome = race(
        "the identify command, from cold",
        python("-m", "speakerid", "identify", bank.path, door),
        {imports: python("-c", imports)},
        targets={imports: 1 / 2},
        rounds=10,
    )
    assert outcome.results["ours"].stdout.splitlines()[0].endswith(b": 7")
