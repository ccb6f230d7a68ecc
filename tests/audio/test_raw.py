"""Headerless files, against codes worked out here from G.711's own rules."""

import io

import numpy as np
import pytest

from speakerid import AudioError, SettingsError
from speakerid.audio import RawAudio, load_audio
from tests.audio.encoding import RATE, SPEECH, Pipe, with_ffmpeg, with_libsndfile

CODES = np.arange(256)
INT16 = np.round(SPEECH * 32767).astype(np.int16)


def expand_mulaw(codes):
    codes = ~codes & 0xFF
    size = ((codes & 15) * 8 + 132 << (codes >> 4 & 7)) - 132
    return np.where(codes & 128, -size, size)


def expand_alaw(codes):
    codes = codes ^ 0x55
    step, segment = (codes & 15) * 16 + 8, codes >> 4 & 7
    size = np.where(segment, step + 256 << np.maximum(segment - 1, 0), step)
    return np.where(codes & 128, size, -size)


@pytest.mark.parametrize(
    ("encoding", "content", "expected"),
    [
        ("mulaw", bytes(range(256)), expand_mulaw(CODES)),
        ("\u00b5-law", bytes(range(256)), expand_mulaw(CODES)),
        ("PCMA", bytes(range(256)), expand_alaw(CODES)),
        ("s16le", INT16.astype("<i2").tobytes(), INT16),
        ("s16be", INT16.astype(">i2").tobytes() + b"\n", INT16),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stated_encoding_is_read_in_every_form(encoding, content, expected, tmp_path):
    (tmp_path / "call").write_bytes(content)
    for source in (content, io.BytesIO(content), tmp_path / "call"):
        audio = load_audio(RawAudio(source, encoding, 8000), rate=None)
        np.testing.assert_allclose(audio.samples * 32768, expected - expected.mean(), atol=0.01)
    assert (audio.name, audio.rate) == (str(tmp_path / "call"), 8000)


def test_channels_are_interleaved():
    content = np.c_[0 * INT16, INT16].astype("<i2").tobytes()
    audio = load_audio(RawAudio(content, "s16le", RATE, channels=2))
    np.testing.assert_array_equal(audio.samples, load_audio((INT16, RATE)).samples)


@pytest.mark.parametrize(
    "content", [with_libsndfile(), with_ffmpeg("mp3", "libmp3lame", buffer=Pipe())], ids=len
)
def test_a_header_is_believed(content):
    np.testing.assert_array_equal(
        load_audio(RawAudio(content, "alaw", 8000)).samples, load_audio(content).samples
    )


@pytest.mark.parametrize("subtype", ["ULAW", "ALAW", "PCM_16"])
@pytest.mark.parametrize("gain", [1, 0.01, 0])
def test_the_error_for_a_headerless_file_says_what_to_state(subtype, gain):
    with pytest.raises(AudioError, match=r"headerless .* encoding \(mulaw, .* rate"):
        load_audio(with_libsndfile(gain * SPEECH, container="RAW", subtype=subtype))


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ((b"ab", "gsm", 8000), SettingsError, "one of mulaw, alaw"),
        ((b"ab", "alaw", "8000"), SettingsError, "whole number"),
        ((b"ab", "alaw", 8), AudioError, "sample rate is 8 Hz"),
        ((b"", "alaw", 8000), AudioError, "empty"),
        ((b"a", "s16le", 8000), AudioError, "no samples"),
        ((bytes(600 * 8000 + 1), "alaw", 8000), AudioError, "longer than"),
    ],
)
def test_a_mistake_is_explained(arguments, error, cause):
    with pytest.raises(error, match=cause):
        load_audio(RawAudio(*arguments))
