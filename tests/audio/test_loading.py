import io
import os
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from speakerid.audio import load_audio
from speakerid.errors import AudioError
from tests.audio.encoding import RATE, SPEECH, with_ffmpeg, with_libsndfile

CENTRED = SPEECH - SPEECH.mean()
INT16 = np.round(SPEECH * 32768).astype(np.int16)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX names and devices")

SAME_SPEECH = {
    "float64": SPEECH.astype(float),
    "int16": INT16,
    "big-endian int16": INT16.astype(">i2"),
    "int16 in int32": INT16.astype(np.int32),
    "full-scale int32": INT16.astype(np.int32) << 16,
    "uint16": (INT16.astype(int) + 32768).astype(np.uint16),
    "list": INT16.tolist(),
    "strided": np.repeat(SPEECH, 2)[::2],
    "offset": SPEECH + 0.2,
    "column": SPEECH[:, None],
    "stereo": np.c_[SPEECH, SPEECH],
    "channels first": np.array([SPEECH, SPEECH]),
    "silent left": np.c_[0 * SPEECH, SPEECH],
    "offset alone on the right": np.c_[SPEECH, 0 * SPEECH + 0.5],
    "opposite phase": np.c_[SPEECH, -SPEECH],
    "one live channel of eight": np.outer(SPEECH, np.eye(8)[5]),
}


@pytest.mark.parametrize("kind", SAME_SPEECH)
def test_arrays_of_every_kind_give_the_same_samples(kind):
    given = SAME_SPEECH[kind]
    before = np.copy(given)
    samples = load_audio((given, RATE)).samples
    np.testing.assert_allclose(samples, CENTRED, atol=4e-5)
    assert samples.flags.c_contiguous
    np.testing.assert_array_equal(given, before)


@pytest.mark.parametrize("gain", [32768, 1e30])
def test_floats_far_past_full_scale_are_brought_back(gain):
    samples = load_audio((SPEECH * gain, RATE)).samples
    np.testing.assert_allclose(samples, CENTRED / np.abs(SPEECH).max(), atol=1e-5)


def test_speech_survives_a_louder_hum_on_the_other_channel():
    hum = 0.9 * np.sin(2 * np.pi * 50 * np.arange(len(SPEECH)) / RATE)
    samples = load_audio((np.c_[hum, SPEECH], RATE)).samples
    assert abs(samples @ CENTRED) / (CENTRED @ CENTRED) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("rate", [8000, 11025, 44100.0, np.int64(96000)])
def test_resampling_keeps_a_tone_and_drops_what_would_alias(rate):
    time = np.arange(rate) / rate
    too_high = np.sin(2 * np.pi * 9000 * time) if rate > 18000 else 0
    audio = load_audio((0.4 * (np.sin(2 * np.pi * 1000 * time) + too_high), rate))
    expected = 0.4 * np.sin(2 * np.pi * 1000 * np.arange(16000) / 16000)
    assert (audio.rate, audio.source_rate) == (16000, rate)
    np.testing.assert_allclose(audio.samples[400:-400], expected[400:-400], atol=1e-3)


@pytest.mark.parametrize("gain", [1, 0.3])
def test_clipping_is_measured_whatever_was_done_afterwards(gain):
    overdriven = np.clip(20 * SPEECH, -1, 1)
    stereo = np.c_[gain * overdriven, 0 * overdriven]
    expected = np.mean(np.abs(overdriven) == 1)
    assert expected > 0.05
    assert load_audio((stereo, 44100)).clipped == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    "samples", [SPEECH / np.abs(SPEECH).max(), np.zeros(999), np.sign(SPEECH).astype(np.int16)]
)
def test_normalised_or_near_silent_audio_is_not_clipped(samples):
    assert load_audio((samples, RATE)).clipped < 0.001


@posix_only
@pytest.mark.parametrize("content", [with_libsndfile(), with_ffmpeg("webm", "libopus")], ids=len)
@pytest.mark.parametrize(
    "name",
    ["민수 의 take.wav", "12:30.wav", "-", "pipe:0", "concat:a|b", "file://take.wav", "%03d.wav"],
)
def test_any_name_is_a_local_file(name, content, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AudioError, match="no such file"):
        load_audio(name)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content)
    audio = load_audio(name)
    assert (audio.name, len(audio.samples)) == (name, len(SPEECH))


@posix_only
def test_a_named_pipe_is_read(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[with_libsndfile()], daemon=True).start()
    assert len(load_audio(pipe).samples) == len(SPEECH)


def test_a_buffer_is_read_from_its_start_and_left_open():
    buffer = io.BytesIO()
    buffer.write(with_libsndfile())
    assert len(load_audio(buffer).samples) == len(load_audio(buffer).samples) == len(SPEECH)


@pytest.mark.parametrize("suffix", [".wav", ".au", ".mp3", ".gsm", ".amr"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"Dear all,\n" * 500, "not audio"), (with_libsndfile([]), "no samples")],
    ids=["empty", "text", "header"],
)
def test_a_bad_file_is_named_with_its_cause(content, cause, suffix, tmp_path):
    path = tmp_path / f"bad{suffix}"
    path.write_bytes(content)
    with pytest.raises(AudioError, match=rf"bad{suffix}: .*{cause}"):
        load_audio(path)


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (".", "a folder"),
        ("", "no such file"),
        ("a\0b", "no such file"),
        ("x" * 5000, "cannot be read|no such file"),
        pytest.param("/dev/zero", "a device", marks=posix_only),
        (io.StringIO("RIFF"), "binary mode"),
        (None, "got NoneType"),
        (SPEECH, r"\(samples, rate\); got ndarray"),
        ((RATE, SPEECH), "in that order"),
        ((SPEECH, np.nan), "in that order"),
        ((SPEECH, 0), "sample rate is 0 Hz"),
        ((SPEECH, 44.1), "sample rate is 44 Hz"),
        (([], RATE), "no samples"),
        (([0.1, np.nan, 0.1], RATE), "NaN"),
        (([0.1, -np.inf, 0.1], RATE), "infinite"),
        (([[1, 2], [3]], RATE), "differ in length"),
        ((SPEECH * 1j, RATE), "real numbers"),
        (("take.wav", RATE), "real numbers"),
        ((np.zeros((9, 2, 2)), RATE), "shape"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mistake_is_explained(recording, cause):
    with pytest.raises(AudioError, match=cause):
        load_audio(recording)


def test_a_temporary_file_in_text_mode_is_explained(tmp_path):
    with tempfile.NamedTemporaryFile("w+", dir=tmp_path) as file:
        file.buffer.write(with_libsndfile())
        with pytest.raises(AudioError, match="binary mode"):
            load_audio(file)


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs /proc")
def test_no_descriptor_is_left_open(tmp_path):
    path = tmp_path / "take"
    for content in (with_libsndfile(), with_ffmpeg("webm", "libopus")):
        path.write_bytes(content)
        load_audio(path)
    path.write_bytes(b"text")
    with pytest.raises(AudioError):
        load_audio(path)
    assert path.resolve() not in [link.resolve() for link in Path("/proc/self/fd").iterdir()]
