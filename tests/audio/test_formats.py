import csv
import io
import struct

import av
import numpy as np
import pytest
import scipy.signal
import soxr

from speakerid.audio import load_audio
from speakerid.errors import AudioError
from tests.audio.encoding import RATE, SPEECH, Pipe, with_a_gap, with_ffmpeg, with_libsndfile

FORMATS = {
    "wav": with_libsndfile,
    "8-bit": lambda: with_libsndfile(subtype="PCM_U8"),
    "24-bit 44.1 kHz": lambda: with_libsndfile(
        soxr.resample(SPEECH, RATE, 44100), 44100, subtype="PCM_24"
    ),
    "big-endian 24-bit": lambda: with_libsndfile(subtype="PCM_24", endian="BIG"),
    "float stereo": lambda: with_libsndfile(np.c_[SPEECH, SPEECH], subtype="FLOAT"),
    "aiff": lambda: with_libsndfile(container="AIFF"),
    "au": lambda: with_libsndfile(container="AU"),
    "caf": lambda: with_libsndfile(container="CAF"),
    "rf64": lambda: with_libsndfile(container="RF64"),
    "w64": lambda: with_libsndfile(container="W64"),
    "sphere": lambda: with_libsndfile(container="NIST"),
    "flac": lambda: with_libsndfile(container="FLAC"),
    "vorbis": lambda: with_libsndfile(container="OGG"),
    "mp3": lambda: with_libsndfile(container="MP3"),
    "mp3 in wav": lambda: with_ffmpeg("wav", "libmp3lame"),
    "m4a": lambda: with_ffmpeg("ipod", "aac", rate=44100),
    "lossless m4a": lambda: with_ffmpeg("ipod", "alac"),
    "avi": lambda: with_ffmpeg("avi", "pcm_s16le"),
    "wavpack": lambda: with_ffmpeg("wv", "wavpack"),
    "opus": lambda: with_ffmpeg("ogg", "libopus"),
    "webm": lambda: with_ffmpeg("webm", "libopus"),
}
# These do not state their length, so nobody can tell a truncated one from a short one.
STREAMED = {
    "wav": lambda: with_ffmpeg("wav", "pcm_s16le", buffer=Pipe()),
    "flac": lambda: with_ffmpeg("flac", "flac", buffer=Pipe()),
    "webm": lambda: with_ffmpeg("webm", "libopus", buffer=Pipe()),
    "transport stream": lambda: with_ffmpeg("mpegts", "aac", buffer=Pipe()),
    "program stream": lambda: with_ffmpeg("mpeg", "mp2", buffer=Pipe()),
    "ac3": lambda: with_ffmpeg("ac3", "ac3", buffer=Pipe()),
    "aac": lambda: with_ffmpeg("adts", "aac", buffer=Pipe()),
    "mp3": lambda: with_ffmpeg("mp3", "libmp3lame", buffer=Pipe()),
    "fragmented mp4": lambda: with_ffmpeg(
        "mp4", "aac", buffer=Pipe(), options={"movflags": "frag_keyframe+empty_moov"}
    ),
}


def assert_is_the_speech(audio):
    assert (audio.rate, audio.samples.dtype) == (16000, np.float32)
    assert -20 <= len(audio.samples) - len(SPEECH) < 0.1 * RATE
    match = scipy.signal.correlate(audio.samples, SPEECH).max()
    assert match / np.linalg.norm(audio.samples) / np.linalg.norm(SPEECH) > 0.97
    assert match / (SPEECH @ SPEECH) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_format_is_read_by_content_in_every_form(kind, tmp_path):
    content = FORMATS[kind]()
    audio = load_audio(content)
    assert_is_the_speech(audio)
    for name in ("take.wav", "take.raw", "take.m3u8", "take"):
        (tmp_path / name).write_bytes(content)
        with (tmp_path / name).open("rb") as file:
            for form in (tmp_path / name, file, io.BytesIO(content)):
                np.testing.assert_array_equal(load_audio(form).samples, audio.samples)


@pytest.mark.parametrize("kind", STREAMED)
def test_a_file_that_was_written_to_a_pipe_is_read_to_its_end(kind):
    assert_is_the_speech(load_audio(STREAMED[kind]()))


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000, 0x80000000, 2 * len(SPEECH) + 44])
def test_a_wav_with_a_placeholder_size_is_read_to_its_end(size):
    content = with_libsndfile()
    piped = content[:4] + struct.pack("<I", size) + content[8:40] + struct.pack("<I", size)
    np.testing.assert_array_equal(
        load_audio(piped + content[44:]).samples, load_audio(content).samples
    )


def test_a_variable_rate_mp3_without_its_index_is_read_to_its_end():
    loud_then_quiet = np.r_[np.random.default_rng(0).normal(0, 0.2, RATE), np.zeros(5 * RATE)]
    content = with_libsndfile(loud_then_quiet, container="MP3")
    with av.open(io.BytesIO(content)) as container:
        frames = b"".join(map(bytes, container.demux()))
    assert len(load_audio(frames).samples) >= len(loud_then_quiet)


@pytest.mark.parametrize(("kind", "container"), [("webm", "webm"), ("m4a", "ipod")])
def test_a_gap_in_the_timeline_is_not_truncation(kind, container):
    assert_is_the_speech(load_audio(with_a_gap(FORMATS[kind](), container)))


@pytest.mark.parametrize("padding", [b"\r\n", bytes(512)], ids=len)
def test_padding_after_an_mp3_is_ignored(padding):
    assert_is_the_speech(load_audio(FORMATS["mp3"]() + padding))


def test_a_hole_in_an_mp3_is_not_taken_for_padding():
    content = FORMATS["mp3"]()
    holed = content[: len(content) // 2] + bytes(1000)
    with pytest.raises(AudioError, match="truncated"):
        load_audio(holed.ljust(len(content), b"\0"))
    with pytest.raises(AudioError, match="damaged"):
        load_audio(holed + content[len(holed) :])


def test_tags_that_are_not_utf8_do_no_harm():
    content = with_ffmpeg("webm", "libopus")
    assert b"Lavf" in content
    assert_is_the_speech(load_audio(content.replace(b"Lavf", "민수".encode("cp949"))))


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0.3, 0.65])
def test_a_truncated_file_is_refused(kind, share, tmp_path):
    content = FORMATS[kind]()
    (tmp_path / "cut").write_bytes(content[: int(share * len(content))])
    with pytest.raises(AudioError, match=r"cut: .*truncated"):
        load_audio(tmp_path / "cut")


@pytest.mark.parametrize("kind", FORMATS)
def test_damage_gives_finite_samples_or_an_audio_error(kind):
    content = np.frombuffer(FORMATS[kind](), np.uint8)
    rng = np.random.default_rng(0)
    for reach in [64, 1024, len(content)] * 8:
        damaged = content.copy()
        damaged[rng.integers(reach, size=3)] = rng.integers(256, size=3)
        try:
            samples = load_audio(damaged.tobytes()).samples
        except AudioError:
            continue
        assert np.isfinite(samples).all()


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile take.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}/take.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(playlist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "take.wav").write_bytes(with_libsndfile())
    (tmp_path / "list.m3u8").write_text(playlist.format(tmp_path))
    with pytest.raises(AudioError, match="not audio"):
        load_audio("list.m3u8")


def test_public_files_decode_to_their_rate_and_length(data):
    refused = {
        "pydub_test1_empty.wav": "no samples",
        "scipy_test-1234Hz-le-1ch-10S-20bit-extra.wav": "sample rate is 1,234 Hz",
        "scipy_test-44100Hz-le-1ch-4bytes-early-eof.wav": "truncated",
    }
    # Its iTunSMPB tag states 24,000 frames. The index also counts the encoder's padding.
    gapless = {"media3_bbb_1ch_8kHz_aac_lc.m4a": 24000}
    for row in csv.DictReader((data / "formats/index.csv").read_text().splitlines()):
        path = data / "formats" / row["file"]
        if path.name in refused:
            with pytest.raises(AudioError, match=refused[path.name]):
                load_audio(path)
        else:
            audio = load_audio(path, rate=None)
            frames = gapless.get(path.name, int(row["frames"]))
            assert (audio.rate, len(audio.samples)) == (int(row["rate"]), frames), path


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("svd_148-phrase.nsp", "svd_148-phrase.wav"),
        ("scipy_test-8000Hz-be-3ch-5S-24bit.wav", "scipy_test-8000Hz-le-3ch-5S-24bit.wav"),
        ("scipy_test-44100Hz-2ch-32bit-float-be.wav", "scipy_test-44100Hz-2ch-32bit-float-le.wav"),
        ("pydub_wrong_extension.aac", "pydub_format_test.m4a"),
    ],
)
def test_public_twins_give_the_same_samples(data, one, other):
    first, second = (load_audio(data / "formats" / name, rate=None) for name in (one, other))
    np.testing.assert_allclose(first.samples, second.samples, atol=1e-6)
