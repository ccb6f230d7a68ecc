"""From a file to an answer with 200 synthetic speakers, in a running process and from cold.

CAMPPLUS_ONNX names the CAM++ network that sherpa-onnx runs as a peer.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from benchmarks.campplus import open_sherpa
from speakerid import SpeakerBank
from speakerid.synthetic import Voice

SPEAKERS = 200
TAKES = 3
CALLERS = range(7, SPEAKERS, 20)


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
def doors(tmp_path):
    """A new take from each of several speakers, by name."""
    paths = {str(seed): tmp_path / f"{seed}.wav" for seed in CALLERS}
    for seed in CALLERS:
        soundfile.write(paths[str(seed)], *one_second(Voice.from_seed(seed), TAKES))
    return paths


def sherpa_onnx():
    if not (network := os.environ.get("CAMPPLUS_ONNX")):
        pytest.skip("CAMPPLUS_ONNX does not name a CAM++ network")
    pytest.importorskip("sherpa_onnx", reason="it is the peer")
    return open_sherpa(network)


def resemblyzer():
    library = pytest.importorskip("resemblyzer", reason="`make bench` installs it")
    pytest.importorskip("torch").set_num_threads(1)
    encoder = library.VoiceEncoder("cpu", verbose=False)
    # Given the path, Resemblyzer would be slower: it reads files through librosa.
    return lambda samples: encoder.embed_utterance(library.preprocess_wav(samples))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("open_peer", [sherpa_onnx, resemblyzer])
def test_file_to_answer(race, request, doors, open_peer):
    embed = open_peer()
    bank = request.getfixturevalue("bank")
    enrolled = np.array([embed(one_second(Voice.from_seed(n), 0)[0]) for n in range(SPEAKERS)])
    enrolled /= np.linalg.norm(enrolled, axis=1, keepdims=True)

    def peer():
        samples = (soundfile.read(door, dtype="float32")[0] for door in doors.values())
        return [np.argmax(enrolled @ embed(one)) for one in samples]

    peers = {open_peer.__name__: peer}
    found = race(
        f"identify {len(doors)} files",
        lambda: [bank.identify(door) for door in doors.values()],
        peers,
        targets={"sherpa_onnx": 6, "resemblyzer": 4},
    )
    checks = race(
        f"verify {len(doors)} files", lambda: [bank.verify(*door) for door in doors.items()], peers
    )
    assert [answer.speaker for answer in found.results["ours"]] == list(doors)
    assert all(checks.results["ours"])


def test_cold_start(race, bank, doors, tmp_path):
    # As after an ordinary install, both sides have their byte code compiled already.
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(tmp_path / "compiled")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def python(*arguments):
        command = [sys.executable, *arguments]
        return lambda: subprocess.run(command, env=environment, capture_output=True, check=True)

    imports = "import numpy, scipy.fft, soundfile"
    outcome = race(
        "the identify command, from cold",
        python("-m", "speakerid", "identify", bank.path, doors["7"]),
        {imports: python("-c", imports)},
        targets={imports: 1 / 2},
        rounds=10,
    )
    assert outcome.results["ours"].stdout.splitlines()[0].endswith(b": 7")
