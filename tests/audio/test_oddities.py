"""Files as recorders, taggers and joining leave them give the samples of clean ones."""

import csv
import io
import re
import struct
import tarfile
import zipfile
import zlib
from functools import cache

import av
import numpy as np
import pytest
import soundfile

from speakerid.audio import load_audio
from speakerid.errors import AudioError
from tests.audio import wrapping
from tests.audio.encoding import RATE, SPEECH, Pipe, with_ffmpeg, with_libsndfile

SEEDS = range(3)
HALVES = np.array_split(SPEECH, 2)
FRAGMENTS = {"movflags": "empty_moov+default_base_moof", "frag_duration": "200000"}


def by_libsndfile(container, subtype=None, endian=None):
    return lambda samples: with_libsndfile(samples, RATE, container, subtype, endian)


def by_ffmpeg(container, codec, *, piped=False, **settings):
    return lambda samples: with_ffmpeg(
        container, codec, samples=samples, buffer=Pipe() if piped else None, **settings
    )


def as_a_browser(samples):
    """Its clusters state no size."""
    content = with_ffmpeg("webm", "libopus", samples=samples, buffer=Pipe())
    cluster = rb"\x1fC\xb6u(?:[\x80-\xff]|[\x40-\x7f].)"
    return re.sub(cluster, b"\x1fC\xb6u\xff", content, flags=re.DOTALL)


STATE_A_SIZE = {
    "wav": by_libsndfile("WAV"),
    "24-bit wav": by_libsndfile("WAV", "PCM_24"),
    "float wav": by_libsndfile("WAV", "FLOAT"),
    "8-bit wav": by_libsndfile("WAV", "PCM_U8"),
    "mu-law wav": by_libsndfile("WAV", "ULAW"),
    "big-endian wav": by_libsndfile("WAV", "PCM_24", "BIG"),
    "extensible wav": by_libsndfile("WAVEX"),
    "rf64": by_libsndfile("RF64"),
    "w64": by_libsndfile("W64"),
    "aiff": by_libsndfile("AIFF"),
    "au": by_libsndfile("AU"),
    "caf": by_libsndfile("CAF"),
    "sphere": by_libsndfile("NIST"),
}
KNOW_THEIR_END = STATE_A_SIZE | {
    "adpcm wav": by_libsndfile("WAV", "IMA_ADPCM"),
    "flac": by_libsndfile("FLAC"),
    "mp3": by_libsndfile("MP3"),
    "tagged mp3": by_ffmpeg("mp3", "libmp3lame"),
    "vorbis": by_libsndfile("OGG"),
    "opus": by_ffmpeg("ogg", "libopus"),
    "ogg flac": by_ffmpeg("ogg", "flac", rate=RATE),
    "webm": by_ffmpeg("webm", "libopus"),
    "flac in matroska": by_ffmpeg("matroska", "flac", rate=RATE),
    "m4a": by_ffmpeg("ipod", "aac", rate=RATE),
    "fragmented mp4": by_ffmpeg("mp4", "aac", piped=True, rate=RATE, options=FRAGMENTS),
}
WRITERS = KNOW_THEIR_END | {
    "piped wav": by_ffmpeg("wav", "pcm_s16le", piped=True, rate=RATE),
    "piped flac": by_ffmpeg("flac", "flac", piped=True, rate=RATE),
    "piped mp3": by_ffmpeg("mp3", "libmp3lame", piped=True),
    "piped webm": by_ffmpeg("webm", "libopus", piped=True),
    "browser's webm": as_a_browser,
    "aac": by_ffmpeg("adts", "aac", rate=RATE),
    "avi": by_ffmpeg("avi", "libmp3lame"),
    "wma": by_ffmpeg("asf", "wmav2", rate=RATE),
    "flv": by_ffmpeg("flv", "aac", rate=RATE),
}


@cache
def written(kind, half=None):
    return WRITERS[kind](SPEECH if half is None else HALVES[half])


def loaded(content):
    return load_audio(content, rate=None).samples


def assert_same(content, *clean_files, seams=0.0):
    """`seams` is the share of the samples that may differ."""
    found, parts = loaded(content), [loaded(file) for file in clean_files]
    assert len(found) == sum(map(len, parts))
    for part in parts:
        stretch, found = np.split(found, [len(part)])
        error = stretch - part  # Each has had its own mean taken out.
        assert np.mean(np.abs(error - np.median(error)) > 1e-4) <= seams


def assert_same_but_for_padding(content, clean):
    found, expected = loaded(content), loaded(clean)
    assert len(expected) <= len(found) < 1.04 * len(expected)
    np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-4)


def generator(*words):
    return np.random.default_rng(zlib.crc32(repr(words).encode()))


def clutter(rng, kinds):
    return b"".join(kinds[index](rng) for index in rng.integers(len(kinds), size=rng.integers(3)))


@pytest.mark.parametrize("kind", WRITERS)
def test_wrapping_joining_and_padding_change_no_sample(kind, tmp_path):
    # With no size to go by, zeros are silence, and the last sample before noise is anyone's guess.
    after = wrapping.TAGS + (wrapping.STRAY_BYTES if kind != "piped wav" else (wrapping.text,))
    for seed in SEEDS:
        rng = generator(kind, seed)
        parts = [written(kind, half) for half in rng.integers(2, size=1 + seed % 3)]
        content = clutter(rng, wrapping.TAGS + wrapping.STRAY_BYTES)
        content += b"".join(part + clutter(rng, after) for part in parts)
        # Frames with no header are one stream, whose decoder remembers the frame before a seam.
        assert_same(content, *parts, seams=0.1 if kind in ("aac", "piped mp3") else 0)
    (tmp_path / "take").write_bytes(content)
    for form in (tmp_path / "take", io.BytesIO(content)):
        np.testing.assert_array_equal(loaded(form), loaded(content))


@pytest.mark.parametrize("kind", WRITERS)
def test_files_of_different_formats_and_rates_are_joined(kind):
    others = [other for other in KNOW_THEIR_END if other != kind]
    for other in generator(kind).choice(others, 2):
        for pair in [(written(kind, 0), written(other, 1)), (written(other, 0), written(kind, 1))]:
            expected = np.concatenate([load_audio(part).samples for part in pair])
            found = load_audio(b"".join(pair)).samples
            assert len(found) == pytest.approx(len(expected), abs=2)
            assert np.corrcoef(found[: len(expected)], expected[: len(found)])[0, 1] > 0.98


def test_a_mono_part_is_heard_beside_a_stereo_one():
    stereo = with_libsndfile(np.c_[HALVES[1], HALVES[1]])
    assert_same(written("wav", 0) + stereo, written("wav"))


def test_a_part_with_no_samples_is_passed_over():
    assert_same(with_libsndfile([]) + written("wav") + with_libsndfile([]), written("wav"))


@pytest.mark.parametrize("kind", KNOW_THEIR_END)
def test_nothing_that_is_put_after_it_hides_a_truncation(kind):
    for seed in SEEDS:
        rng = generator(kind, seed)
        content = written(kind)
        cut = content[: int(rng.uniform(0.4, 0.7) * len(content))]
        after = [b"", wrapping.id3v2(rng), content][seed % 3]
        for before in (b"", wrapping.id3v2(rng), content):
            with pytest.raises(AudioError, match="truncated"):
                load_audio(before + cut + after)


def test_a_truncated_wma_is_refused():
    with pytest.raises(AudioError, match="truncated"):
        load_audio(written("wma")[:-4000])


@pytest.mark.parametrize("kind", STATE_A_SIZE)
def test_sound_that_runs_on_past_its_stated_size_is_read(kind):
    whole, half = written(kind), WRITERS[kind](SPEECH[: len(SPEECH) // 16 * 8])
    width = (len(WRITERS[kind](np.zeros(16))) - len(WRITERS[kind](np.zeros(8)))) // 8
    header = len(half) - len(SPEECH) // 16 * 8 * width
    stale = half[:header] + whole[header:][: len(SPEECH) * width]
    assert_same(stale + stale, whole, whole)
    for seed in SEEDS:
        rng = generator(kind, seed)
        assert_same(stale + rng.choice(wrapping.TAGS)(rng), whole)
        # Random bytes, as a telephone's codes, are no louder than speech may be.
        strays = (wrapping.zeros, wrapping.text) if "law" in kind else wrapping.STRAY_BYTES
        found = loaded(stale + rng.choice(strays)(rng))
        assert len(found) == pytest.approx(len(SPEECH), abs=0.005 * RATE)


@pytest.mark.parametrize("size", [0, 2000])
@pytest.mark.parametrize("ending", ["clipped speech", "a loud hiss"])
def test_loud_sound_is_not_taken_for_stray_bytes(ending, size):
    hiss = generator().normal(0, 0.3, 4000)
    loud = 50 * SPEECH[: np.abs(SPEECH).argmax()] if ending == "clipped speech" else hiss
    clean = with_libsndfile(np.clip(np.r_[SPEECH, loud], -1, 1))
    assert_same(clean[:40] + struct.pack("<I", size) + clean[44:], clean)


@pytest.mark.parametrize("size", [0, 20_000, 0xFFFFFFFF])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_chunks_after_sound_of_unknown_size_are_not_played(subtype, size):
    clean = with_libsndfile(SPEECH[: len(SPEECH) // 2 * 2], subtype=subtype)
    comment = b"INFOICMT" + struct.pack("<I", 900) + generator().bytes(900)
    chunk = b"LIST" + struct.pack("<I", len(comment)) + comment
    assert_same(clean[:40] + struct.pack("<I", size) + clean[44:] + chunk, clean)


@pytest.mark.parametrize("kind", ["wav", "24-bit wav"])
def test_a_recording_within_a_chunk_is_not_played(kind):
    clean = written(kind)
    chunk = b"prvw" + struct.pack("<I", len(wrapping.BEEP)) + wrapping.BEEP
    assert_same(clean[:36] + chunk + clean[36:] + chunk + b"\n", clean)


@pytest.mark.parametrize("kind", ["wav", "float wav"])
def test_headers_within_the_stated_sound_are_not_played(kind):
    parts = written(kind, 0), written(kind, 1)
    sound = parts[0].index(b"data") + 8
    for inside in (parts[0] + parts[1], parts[0][sound:] + parts[1]):
        assert_same(parts[0][: sound - 4] + struct.pack("<I", len(inside)) + inside, *parts)


def test_a_second_data_chunk_is_not_dropped_in_silence():
    with pytest.raises(AudioError, match="more than one data chunk"):
        load_audio(written("wav", 0) + written("wav", 1)[36:])


@pytest.mark.parametrize(
    ("kind", "name", "offset"),
    [
        ("wav", b"data", 0),
        ("webm", b"\x1fC\xb6u", 0),
        ("browser's webm", b"\x1fC\xb6u", 0),
        ("m4a", b"mdat", -4),
        ("m4a", b"moov", -4),
    ],
)
@pytest.mark.parametrize("stray", wrapping.STRAY_BYTES)
def test_stray_bytes_between_headers_and_sound_lose_nothing(kind, name, offset, stray):
    content = written(kind)
    place = content.index(name) + offset
    assert_same(content[:place] + stray(generator(kind)) + content[place:], content)


@pytest.mark.parametrize(
    ("kind", "name", "offset", "layout"),
    [
        pytest.param("wav", b"RIFF", 4, "<I", id="a file's size"),
        pytest.param("24-bit wav", b"RIFF", 4, "<I", id="a 24-bit file's size"),
        pytest.param("24-bit wav", b"fmt ", 16, "<I", id="bytes a second"),
        pytest.param("float wav", b"fact", 8, "<I", id="a count of frames"),
        pytest.param("aiff", b"COMM", 10, ">I", id="AIFF's count"),
        pytest.param("mp3", b"Xing", 8, ">I", id="MP3's count"),
        pytest.param("webm", b"\x18S\x80g", 8, ">I", id="a segment's size"),
    ],
)
def test_a_number_that_was_never_brought_up_to_date_loses_no_sound(kind, name, offset, layout):
    content = bytearray(written(kind))
    at = content.index(name) + offset
    struct.pack_into(layout, content, at, struct.unpack_from(layout, content, at)[0] // 2)
    assert len(loaded(content)) == pytest.approx(len(loaded(written(kind))), abs=0.05 * RATE)


@pytest.mark.parametrize("total", [0, 4096, len(SPEECH) // 2])
def test_a_flac_with_a_stale_count_is_read_to_its_end(total):
    content = written("flac")
    assert_same(content[:22] + struct.pack(">I", total) + content[26:], content)


def packet_starts(kind, content):
    if kind in ("opus", "vorbis", "fragmented mp4"):
        return [match.start() for match in re.finditer(rb"OggS|\0...moof", content)][2:]
    with av.open(io.BytesIO(content)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size][5:-4]
    if "webm" in kind:  # FFmpeg gives the place after a block's name and size.
        return [content.rfind(b"\xa3", start - 3, start - 1) for start in starts]
    return starts


@pytest.mark.parametrize(
    "kind",
    [
        "mp3",
        "piped mp3",
        "aac",
        "flac",
        "piped flac",
        "opus",
        "vorbis",
        "webm",
        "browser's webm",
        "fragmented mp4",
    ],
)
def test_stray_bytes_between_packets_lose_nothing(kind):
    content = WRITERS[kind](np.tile(SPEECH, 2))
    for seed in SEEDS:
        rng = generator(kind, seed)
        place = rng.choice(packet_starts(kind, content))
        stray = rng.choice(wrapping.TAGS + wrapping.STRAY_BYTES)(rng)
        assert_same(content[:place] + stray + content[place:], content)


@pytest.mark.parametrize(
    "kind",
    [
        "mp3",
        "flac",
        "piped flac",
        "opus",
        "vorbis",
        "webm",
        "browser's webm",
        "m4a",
        "fragmented mp4",
    ],
)
def test_a_hole_is_not_taken_for_stray_bytes(kind):
    content = WRITERS[kind](np.tile(SPEECH, 3))
    start, stop = 2 * len(content) // 5, 3 * len(content) // 5
    with pytest.raises(AudioError, match=r"truncated|damaged"):
        load_audio(content[:start] + bytes(stop - start) + content[stop:])


def ogg_checksum(page):
    crc = 0
    for byte in page:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
    return struct.pack("<I", crc)


def with_ogg_field(content, page_number, offset, layout, change):
    pages = [bytearray(b"OggS" + page) for page in content.split(b"OggS")[1:]]
    page = pages[page_number]
    struct.pack_into(layout, page, offset, change(*struct.unpack_from(layout, page, offset)))
    page[22:26] = bytes(4)
    page[22:26] = ogg_checksum(page)
    return b"".join(pages)


@pytest.mark.parametrize("kind", ["opus", "vorbis"])
@pytest.mark.parametrize(
    "field",
    [
        pytest.param((-1, 5, "B", lambda flags: flags & 3), id="no end mark"),
        pytest.param((2, 5, "B", lambda flags: flags | 4), id="an early end mark"),
        pytest.param((2, 6, "<q", lambda position: position - 48), id="a rounded position"),
        pytest.param((2, 6, "<q", lambda position: position * 9), id="a late position"),
        pytest.param((-1, 6, "<q", lambda position: position // 2), id="an early end"),
        pytest.param((-1, 6, "<q", lambda position: position * 9), id="a late end"),
    ],
)
def test_marks_and_positions_in_ogg_lose_no_sound(kind, field):
    clean = WRITERS[kind](np.tile(SPEECH, 2))
    assert_same_but_for_padding(with_ogg_field(clean, *field), clean)


@pytest.mark.parametrize("rate", [0, 8000, 44100])
def test_opus_is_decoded_in_full_whatever_its_input_rate(rate):
    assert_same(with_ogg_field(written("opus"), 0, 40, "<I", lambda _: rate), written("opus"))


def test_a_page_that_is_missing_from_ogg_is_missed():
    pages = WRITERS["opus"](np.tile(SPEECH, 3)).split(b"OggS")
    with pytest.raises(AudioError, match="damaged"):
        load_audio(b"OggS".join(pages[:4] + pages[5:]))


@pytest.mark.parametrize("factor", [0, 0.5, 1.2, 1000])
def test_a_duration_from_another_clock_counts_only_if_the_file_ends_abruptly(factor):
    content = written("webm")
    at = content.index(b"\x44\x89\x88") + 3
    duration = struct.pack(">d", factor * struct.unpack_from(">d", content, at)[0])
    assert_same(content[:at] + duration + content[at + 8 :], content)

    streamed = written("browser's webm")
    at = streamed.rindex(b"\x15\x49\xa9\x66") + 4
    info = bytes([streamed[at] + 11]) + b"\x44\x89\x88" + duration
    streamed = streamed[:at] + info + streamed[at + 1 :]
    assert_same(streamed, written("browser's webm"))
    if factor > 1:
        with pytest.raises(AudioError, match="truncated"):
            load_audio(streamed[: len(streamed) // 2])


@pytest.mark.parametrize("box", [b"mvhd", b"mdhd"])
@pytest.mark.parametrize("factor", [0, 0.5, 3])
def test_an_m4a_with_a_wrong_duration_is_read(box, factor):
    content = written("m4a")
    at = content.index(box) + 20
    duration = struct.pack(">I", int(factor * struct.unpack_from(">I", content, at)[0]))
    assert_same_but_for_padding(content[:at] + duration + content[at + 4 :], content)


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("adts", "aac")])
def test_a_stream_whose_rate_changes_keeps_its_pitch(container, codec):
    tone = np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE) / 2
    content = b"".join(
        with_ffmpeg(container, codec, samples=tone, rate=rate, buffer=Pipe())
        for rate in (22050, 44100, 16000)
    )
    audio = load_audio(content)
    assert audio.source_rate == 44100
    assert 3 <= len(audio.samples) / RATE < 3.4
    for third in np.array_split(audio.samples, 3):
        assert np.abs(np.fft.rfft(third, RATE)).argmax() == 440


def test_archives_are_not_searched_for_audio():
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("take.wav", written("wav"))
    with tarfile.open(fileobj=tarred, mode="w") as archive:
        member = tarfile.TarInfo("take.wav")
        member.size = len(written("wav"))
        archive.addfile(member, io.BytesIO(written("wav")))
    for content in (zipped, tarred):
        with pytest.raises(AudioError, match="unpack it"):
            load_audio(content)


def test_amr_from_a_phone_may_be_wrapped_and_joined(data):
    for path in sorted((data / "formats").glob("*.amr")):
        clean, rng = path.read_bytes(), generator(path.name)
        content = wrapping.id3v2(rng) + clean + wrapping.id3v1(rng) + clean + wrapping.zeros(rng)
        assert_same(content, clean, clean)


def test_the_recorded_oddities_do_as_their_index_says(data):
    folder = data / "oddities"
    clean, _ = soundfile.read(folder / "clean.wav")
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        path = folder / row["path"]
        for form in (path, path.read_bytes(), io.BytesIO(path.read_bytes())):
            if row["expected"] == "refuse":
                with pytest.raises(AudioError, match="truncated"):
                    load_audio(form)
                continue
            audio = load_audio(form)
            assert len(audio.samples) / RATE == pytest.approx(float(row["seconds"]), abs=0.2)
            assert audio.source_rate >= RATE
            assert audio.samples.std() == pytest.approx(clean.std(), rel=0.1)
