"""Reading recordings and manifests at the usual size, at ten times that, and at the limits."""

import csv
import tracemalloc

import librosa
import numpy as np
import pytest
import soundfile

from speakerid import SpeakerBank
from speakerid.audio import load_audio
from speakerid.errors import AudioError
from speakerid.manifest import read_manifest
from speakerid.synthetic import Voice
from tests.audio.encoding import Pipe, hours_of_silence, with_ffmpeg, with_libsndfile


def peak_megabytes(function):
    tracemalloc.start()
    function()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{peak / 2**20:.1f} MB"


@pytest.mark.parametrize("seconds", [3, 30, 600])
@pytest.mark.parametrize(("rate", "channels"), [(16000, 1), (48000, 2)])
def test_wav(race, tmp_path, seconds, rate, channels):
    path = tmp_path / "take.wav"
    voice = np.random.default_rng(0).integers(-3000, 3000, (seconds * rate, 1), np.int16)
    soundfile.write(path, voice.repeat(channels, axis=1), rate)
    librosa.load(path, sr=16000, duration=1)  # Its first call imports and compiles for seconds.
    results = race(
        f"Load {seconds} s of {rate // 1000} kHz WAV with {channels} channel(s)",
        lambda: load_audio(path).samples,
        {"librosa": lambda: librosa.load(path, sr=16000)[0]},
    ).results
    race.note("    peak memory", peak_megabytes(lambda: load_audio(path)))
    np.testing.assert_allclose(results["ours"], results["librosa"], atol=1e-3)


@pytest.mark.parametrize("seconds", [3, 30])
@pytest.mark.parametrize(("container", "codec"), [("ipod", "aac"), ("webm", "libopus")])
def test_compressed(race, seconds, container, codec):
    noise = np.random.default_rng(0).normal(0, 0.1, seconds * 16000)
    content = with_ffmpeg(container, codec, samples=noise)
    outcome = race(f"Load {seconds} s of {codec}", lambda: load_audio(content), {})
    race.note("    peak memory", peak_megabytes(lambda: load_audio(content)))
    assert len(outcome.results["ours"].samples) == pytest.approx(len(noise), abs=800)


@pytest.mark.parametrize("seconds", [3, 30, 600])
def test_identify(race, seconds):
    bank = SpeakerBank()
    bank.enroll_many({str(seed): [Voice.from_seed(seed).say()] for seed in range(3)})
    samples, rate = Voice.from_seed(0).say(take=1)
    content = with_libsndfile(np.resize(samples, seconds * rate), rate)
    outcome = race(f"Identify from {seconds} s of speech", lambda: bank.identify(content), {})
    race.note("    peak memory", peak_megabytes(lambda: bank.identify(content)))
    assert outcome.results["ours"].candidates[0].name == "0"


def test_refusal(race):
    content = hours_of_silence("webm", 10, buffer=Pipe())

    def refuse():
        with pytest.raises(AudioError, match="longer than"):
            load_audio(content)

    race("Refuse 10 hours of WebM that does not state its length", refuse, {})


@pytest.mark.parametrize("rows", [3_000, 30_000, 300_000])
def test_manifest(race, tmp_path, rows):
    for take in range(1000):
        (tmp_path / f"take{take}.wav").touch()
    path = tmp_path / "manifest.csv"
    lines = (f"take{row % 1000}.wav,speaker {row // 15},test\n" for row in range(rows))
    path.write_text("path,speaker,role\n" + "".join(lines))

    def unchecked():
        with path.open() as file:
            return [row for row in csv.DictReader(file) if (tmp_path / row["path"]).is_file()]

    results = race(
        f"Read a manifest of {rows:,} rows",
        lambda: read_manifest(path),
        {"csv.DictReader and is_file": unchecked},
    ).results
    race.note("    peak memory", peak_megabytes(lambda: read_manifest(path)))
    assert [len(found) for found in results.values()] == [rows, rows]
