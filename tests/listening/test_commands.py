"""`speakerid listen` and `enroll --record`."""

import io
import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr
from click.testing import CliRunner

from speakerid import SpeakerBank
from speakerid.audio import limits
from speakerid.cli import main
from tests.listening.scenes import RATE, as_pcm, chatter, evening, phrase

HEARD = ["Ana", "민수", "Bo"]


def run(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def speakers(result):
    return [json.loads(line)["speaker"] for line in result.stdout.splitlines()]


def encoded(rate, **coding):
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(evening()[0], RATE, rate), rate, **coding)
    return file.getvalue()


@pytest.fixture
def microphone(monkeypatch):
    """Stands in for sounddevice, with a 48 kHz input that hears what is appended to this list."""
    sounds = []

    class InputStream(io.IOBase):
        samplerate = 48000.0

        def __init__(self, **_):
            self.left = soxr.resample(np.concatenate(sounds), RATE, 48000).astype(np.float32)

        def read(self, frames):
            if len(self.left) < frames:
                raise KeyboardInterrupt
            chunk, self.left = self.left[:frames], self.left[frames:]
            return chunk[:, None], False

    module = SimpleNamespace(InputStream=InputStream, PortAudioError=OSError)
    monkeypatch.setitem(sys.modules, "sounddevice", module)
    return sounds


def pause(seconds=1.5):
    return np.random.default_rng(0).normal(0, 1e-4, int(seconds * RATE))


def test_a_pipe_is_answered_before_it_ends(family_file):
    command = [sys.executable, "-m", "speakerid", "listen", family_file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(as_pcm(np.concatenate([phrase("Ana"), pause()])))
        process.stdin.flush()
        assert b" s: Ana, score " in process.stdout.readline()
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("stated_size", [0, 0x7FFFFFFF])
def test_a_piped_wav_is_read_by_its_header_to_its_end(family_file, stated_size):
    wav = bytearray(encoded(44100, format="WAV", subtype="PCM_24"))
    size_at = wav.index(b"data") + 4
    wav[size_at : size_at + 4] = stated_size.to_bytes(4, "little")
    assert speakers(run("listen", family_file, "-", "--json", input=bytes(wav))) == HEARD


def test_raw_samples_are_read_as_stated(family_file):
    stated = "--encoding", "mulaw", "--rate", 8000
    samples = encoded(8000, format="RAW", subtype="ULAW")
    assert speakers(run("listen", family_file, "-", "--json", *stated, input=samples)) == HEARD


def test_a_piped_file_of_another_format_is_not_taken_for_samples(family_file):
    result = run("listen", family_file, "-", input=encoded(RATE, format="FLAC"))
    assert result.exit_code == 2
    assert "give this file by its name" in result.stderr


@pytest.mark.parametrize("limit", [600, 2])
def test_a_file_of_any_length(family_file, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, "MAX_SECONDS", limit)
    path = tmp_path / "evening.flac"
    path.write_bytes(encoded(22050, format="FLAC"))
    assert speakers(run("listen", family_file, path, "--json")) == HEARD
    assert speakers(run("listen", family_file, path, "--json", "--once")) == HEARD[:1]


def test_hearing_nobody_and_failing_differ(family_file):
    assert run("listen", family_file, "-", input=as_pcm(chatter("Ana"))).exit_code == 1
    assert run("listen", family_file, "-", input=b"").exit_code == 1
    assert run("listen", family_file, "missing.wav").exit_code == 2


def test_the_microphone_is_heard_until_ctrl_c(family_file, microphone):
    microphone += [evening()[0], pause()]
    result = run("listen", family_file, "--device", "USB", "--json")
    assert (speakers(result), result.exit_code) == (HEARD, 130)


def test_recording_asks_again_for_a_bad_take(tmp_path, microphone):
    for take in (phrase("Ana", 0), phrase("Ana", 1), chatter("Ana"), phrase("Ana", 2)):
        microphone += [take, pause()]
    result = run("enroll", tmp_path / "new.db", "Ana", "--record")
    assert "take 3: unlike the other takes (not used)" in result.stderr
    assert result.stdout.startswith("Enrolled Ana with 3 takes.")
    with SpeakerBank(tmp_path / "new.db") as bank:
        assert bank.verify("Ana", (phrase("Ana"), RATE))


def test_recording_that_cannot_succeed_changes_nothing(family_file, tmp_path, microphone):
    result = run("enroll", family_file, "Ana", "--record")
    assert "--existing add" in result.stderr
    assert "say the phrase" not in result.stderr
    microphone.append(phrase("Ana"))
    assert run("enroll", tmp_path / "new.db", "Ana", "--record").exit_code == 130
    assert not list(tmp_path.iterdir())
