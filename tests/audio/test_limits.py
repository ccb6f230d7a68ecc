import io
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from speakerid.audio import containers, limits, load_audio, sources
from speakerid.errors import AudioError
from tests.audio.encoding import Pipe, hours_of_silence, with_ffmpeg, with_libsndfile

# Decoding three hours would take 2 GB. The caps start once the libraries are loaded.
UNDER_CAPS = """
import resource, sys, time
import speakerid.audio.ffmpeg
from speakerid.audio import load_audio
from speakerid.errors import AudioError

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 100 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10,) * 2)
for path in sys.argv[1:]:
    try:
        load_audio(path)
    except AudioError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_small_files_that_expand_to_hours_are_refused_under_caps(tmp_path):
    (tmp_path / "a.webm").write_bytes(hours_of_silence("webm", 3, buffer=Pipe()))
    (tmp_path / "b.mp4").write_bytes(hours_of_silence("mp4", 3))
    (tmp_path / "c.opus").write_bytes(hours_of_silence("ogg", 3))
    with soundfile.SoundFile(tmp_path / "d.flac", "w", 8000, 1) as flac:
        flac.write(np.zeros(3600 * 8000, np.int16))
    files = sorted(tmp_path.iterdir())
    assert all(file.stat().st_size < 4 * 2**20 for file in files)

    command = [sys.executable, "-c", UNDER_CAPS, *files]
    refusals = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert refusals.count("longer than the limit of 10 minutes") == len(files)


def test_the_longest_recording_is_read_and_one_more_sample_is_not():
    samples = np.zeros(limits.MAX_SECONDS * 4000 + 1, np.int16)
    assert len(load_audio(with_libsndfile(samples[1:], 4000), rate=None).samples) == 2_400_000
    with pytest.raises(AudioError, match="longer than"):
        load_audio(with_libsndfile(samples, 4000))


@pytest.mark.parametrize(
    ("shape", "rate", "cause"),
    [
        ((100, 1), 3999, "3,999 Hz"),
        ((100, 1), 384_001, "384,001 Hz"),
        ((100, 33), 16000, "33 channels"),
    ],
)
def test_files_and_arrays_share_the_limits(shape, rate, cause):
    for recording in ((np.zeros(shape), rate), with_libsndfile(np.zeros(shape), rate)):
        with pytest.raises(AudioError, match=cause):
            load_audio(recording)


def test_many_fast_channels_are_refused_before_they_are_copied():
    with pytest.raises(AudioError, match="120,000,000 samples"):
        load_audio((np.broadcast_to(0.0, (500 * 384_000, 32)), 384_000))


def test_an_endless_stream_is_refused(monkeypatch):
    class Endless(io.RawIOBase):
        def read(self, size):
            return bytes(size)

    monkeypatch.setattr(sources, "MAX_STREAM_BYTES", 2**22)
    with pytest.raises(AudioError, match="larger than the limit"):
        load_audio(Endless())


@pytest.mark.parametrize("container", ["WAV", "FLAC", "OGG", "MP3"])
def test_joined_files_share_the_limits(container, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 6)
    part = with_libsndfile(container=container)
    assert len(load_audio(3 * part).samples) > 5 * 16000
    with pytest.raises(AudioError, match="longer than"):
        load_audio(4 * part)


def test_a_short_fast_part_cannot_inflate_a_long_slow_one():
    slow, fast = np.zeros(500 * 4000), np.zeros((9, 32))
    with pytest.raises(AudioError, match="120,000,000 samples"):
        load_audio(with_libsndfile(slow, 4000) + with_libsndfile(fast, 384_000))


def test_endless_parts_and_frames_are_refused():
    with pytest.raises(AudioError, match="limit of 10,000 files"):
        load_audio(with_libsndfile([0.0]) * (containers.MAX_PARTS + 1))
    with pytest.raises(AudioError, match="longer than"):
        load_audio(with_ffmpeg("adts", "aac", samples=np.zeros(16000), buffer=Pipe()) * 2000)


def test_a_large_file_is_mapped_and_gives_the_same_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_LARGEST_READ", 0)
    parts = [with_libsndfile(container=name) for name in ("WAV", "AIFF", "FLAC", "OGG", "MP3")]
    parts += [with_ffmpeg("webm", "libopus"), with_ffmpeg("ipod", "aac")]
    for content in (*parts, b"".join(parts)):
        (tmp_path / "take").write_bytes(content)
        mapped = load_audio(tmp_path / "take").samples
        np.testing.assert_array_equal(mapped, load_audio(content).samples)
