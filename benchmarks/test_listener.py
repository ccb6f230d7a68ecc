"""What a listener costs beside Silero VAD, on real talk that never stops."""

import importlib.util
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from speakerid import SpeakerBank
from speakerid.audio import load_audio
from speakerid.manifest import read_manifest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
RATE = 16000
SECONDS = 120
SILERO_WINDOW, SILERO_CONTEXT = 512, 64
BANKS = {
    "five who say a word": ("commands200", 5),
    "five who say a sentence": ("crema60", 5),
    "200 who say a word": ("commands200", 200),
}

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="needs the recordings in ../shared/data")


@pytest.fixture(scope="module")
def talk():
    clips = sorted((DATA / "training" / "libri").iterdir())[::5]
    return np.concatenate([load_audio(clip).samples for clip in clips])[: SECONDS * RATE]


@pytest.fixture(scope="module")
def silero():
    """Its ONNX model, called directly on one thread, which is quicker than its own wrapper."""
    onnxruntime = pytest.importorskip("onnxruntime")
    if not (package := importlib.util.find_spec("silero_vad")):
        pytest.skip("`make bench` installs silero-vad")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    model = Path(package.origin).parent / "data" / "silero_vad.onnx"
    session = onnxruntime.InferenceSession(model, options)

    def speech_share(samples):
        state, rate, chances = np.zeros((2, 1, 128), np.float32), np.array(RATE), []
        for end in range(SILERO_CONTEXT + SILERO_WINDOW, len(samples), SILERO_WINDOW):
            window = samples[None, end - SILERO_WINDOW - SILERO_CONTEXT : end]
            chance, state = session.run(None, {"input": window, "state": state, "sr": rate})
            chances.append(chance)
        return np.mean(chances)

    return speech_share


def enrolled(path, protocol, size):
    """Return a bank, and the first five probes that it names. These cost a listener most."""
    rows, takes = read_manifest(DATA / protocol), defaultdict(list)
    for row in rows:
        if row.role == "enroll":
            takes[row.speaker].append(row.path)
    bank = SpeakerBank(path)
    bank.enroll_many({name: takes[name] for name in list(takes)[:size]})
    paths = (row.path for row in rows if row.role == "test" and row.speaker in bank)
    named = (path for path in paths if bank.identify(path).speaker)
    return bank, [load_audio(path).samples for path in islice(named, 5)]


def with_phrases(talk, probes):
    pairs = zip(np.array_split(talk, len(probes)), probes, strict=True)
    return np.concatenate([part for pair in pairs for part in pair])


@pytest.mark.parametrize("who", BANKS)
def test_cost(race, talk, silero, tmp_path, who):
    bank, probes = enrolled(tmp_path / "voices.db", *BANKS[who])
    stream = with_phrases(talk, probes)
    pcm = np.rint(stream.clip(-1, 1) * 32767).astype("<i2").tobytes()

    def listen(milliseconds):
        listener, size = bank.listen(), 2 * RATE * milliseconds // 1000
        chunks = (pcm[at : at + size] for at in range(0, len(pcm), size))
        return [event for chunk in chunks for event in listener.feed(chunk)] + listener.flush()

    for milliseconds in (32, 80):
        outcome = race(
            f"{len(stream) / RATE:.0f} s of talk in {milliseconds} ms chunks, {who}",
            lambda milliseconds=milliseconds: listen(milliseconds),
            {"Silero VAD": lambda: silero(stream)},
            targets={"Silero VAD": 2} if len(bank) == 5 else None,
        )
        assert outcome.results["ours"]
        assert outcome.results["Silero VAD"] > 0.5
        race.note("  streams on one core", f"{len(stream) / RATE / outcome.seconds['ours']:.0f}")


@pytest.mark.parametrize("hours", [1, 24])
def test_memory(race, talk, tmp_path, hours):
    psutil = pytest.importorskip("psutil")
    bank, probes = enrolled(tmp_path / "voices.db", "crema60", 5)
    stream, listener = with_phrases(talk, probes), bank.listen()
    sizes, counts = [], []
    for _ in range(round(hours * 3600 * RATE / len(stream))):
        counts.append(sum(len(listener.feed(part)) for part in np.array_split(stream, 100)))
        sizes.append(psutil.Process().memory_info().rss)
    assert min(counts) > 0
    race.note(f"Memory gained over {hours} h of talk", f"{(sizes[-1] - sizes[1]) / 1e6:.2f} MB")
