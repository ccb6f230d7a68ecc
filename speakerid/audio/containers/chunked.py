"""WAV and its kin: a header that gives the size of the sound, which then has no structure.

The size may be a placeholder, because the writer could not go back, or too small, because it
stopped going back. Either way the sound runs on to the next header or tag, or to the end.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from speakerid.audio.containers import frames
from speakerid.audio.containers.landmarks import REACH, find_landmark, landmark_within, starts_with
from speakerid.audio.containers.part import (
    MAX_ELEMENTS,
    Content,
    Part,
    Splice,
    damaged,
    truncated,
)
from speakerid.errors import AudioError

_PLACEHOLDER = 0x7F000000  # Programs that write to a pipe state 0, or this size or a larger one.
_SLACK = 256  # Bytes. Some recorders count the header as sound.
_CHANCE_RUN = 32  # Bytes of sound that may all look like text.
_NAME = re.compile(rb"[ -~]{4}")
_TEXT = bytes(range(0x20, 0x7F)) + b"\t\r\n"
_FILLER = b"\0\xff"


class _Chunk(NamedTuple):
    name: bytes
    start: int
    """Of what it holds."""
    size: int


@dataclass(frozen=True)
class _Chunks:
    """How a format lays out its chunks."""

    size: struct.Struct
    name_bytes: int = 4
    alignment: int = 2
    counts_header: bool = False

    def walk(self, content: Content, position: int) -> Iterator[_Chunk]:
        """Yield chunks for as long as they follow each other. The last may overhang the file."""
        header = self.name_bytes + self.size.size
        for _ in range(MAX_ELEMENTS):
            if position + header > len(content) or not _NAME.match(content, position):
                return
            (size,) = self.size.unpack_from(content, position + self.name_bytes)
            size = max(size - header * self.counts_header, 0)
            yield _Chunk(content[position : position + 4], position + header, size)
            position = self.after(content, position + header, size)

    def after(self, content: Content, start: int, size: int) -> int:
        """Return where the next chunk starts. Some writers leave out the padding."""
        end, padding = start + size, -size % self.alignment
        return end if _NAME.match(content[end : end + 4]) else end + padding

    def find(self, content: Content, position: int, name: bytes) -> dict[bytes, _Chunk]:
        """Return the chunks up to the one of this name."""
        found = {}
        for chunk in self.walk(content, position):
            found[chunk.name] = chunk
            if chunk.name == name:
                return found
        # Stray bytes, or a chunk with a wrong size, have led the walk astray.
        if (position := content.find(name, position, position + REACH)) >= 0:
            for chunk in self.walk(content, position):
                return found | {name: chunk}
        raise damaged()


_LITTLE = _Chunks(struct.Struct("<I"))
_BIG = _Chunks(struct.Struct(">I"))
_CAF = _Chunks(struct.Struct(">Q"), alignment=1)
_W64 = _Chunks(struct.Struct("<Q"), name_bytes=16, alignment=8, counts_header=True)


@dataclass(frozen=True)
class _Sound:
    """What a header says of its sound."""

    demuxer: str
    start: int
    size: int
    """In bytes."""
    chunks: _Chunks
    size_at: int | None
    """Where the size is written, unless decoders go by the end of the file."""
    size_bias: int = 0
    """What the written size counts besides the sound."""
    size_format: struct.Struct | None = None
    block: int = 1
    """Bytes. A decoder makes up the rest of a compressed block that is cut short."""
    libsndfile: bool = True
    pcm16: tuple[int, int] | None = None


def cut_wav(content: Content, start: int) -> Part:
    chunks = _BIG if content[start : start + 4] == b"RIFX" else _LITTLE
    found = chunks.find(content, start + 12, b"data")
    data = found[b"data"]
    size, size_at, size_format = data.size, data.start - 4, None
    if b"ds64" in found:
        size_at, size_format = found[b"ds64"].start + 8, _W64.size
        (size,) = size_format.unpack_from(content, size_at)
    pcm16, block = None, 1
    if b"fmt " in found and chunks is _LITTLE:
        codec, channels, rate, _, block, bits = struct.unpack_from(
            "<HHIIHH", content, found[b"fmt "].start
        )
        if (codec, block, bits) == (1, 2 * channels, 16):
            pcm16 = rate, channels
    sound = _Sound(
        "wav",
        data.start,
        size,
        chunks,
        size_at,
        size_format=size_format,
        block=block or 1,
        pcm16=pcm16,
    )
    # Joined files may have had their first header mended, or been put whole inside another.
    if data.start + size == len(content) and (inner := _inner_wav(content, data.start)):
        return _resized(content, start, sound, inner - data.start, inner)
    return _cut(content, start, sound)


def _inner_wav(content: Content, start: int) -> int | None:
    """Every plain WAV comes this way, and NumPy rules most out ten times as fast as `find`."""
    pairs = np.frombuffer(content, "<u2", min(len(content) - start, REACH) // 2, start)
    if not (pairs == int.from_bytes(b"WA", "little")).any():
        return None
    inner = content.find(b"WAVEfmt ", start + 8, start + REACH) - 8
    return inner if inner > 0 and starts_with(content, inner) else None


def cut_w64(content: Content, start: int) -> Part:
    data = _W64.find(content, start + 40, b"data")[b"data"]
    return _cut(content, start, _Sound("w64", data.start, data.size, _W64, data.start - 8, 24))


def cut_aiff(content: Content, start: int) -> Part:
    data = _BIG.find(content, start + 12, b"SSND")[b"SSND"]
    sound = _Sound("aiff", data.start + 8, data.size - 8, _BIG, data.start - 4, 8)
    return _cut(content, start, sound)


def cut_caf(content: Content, start: int) -> Part:
    data = _CAF.find(content, start + 8, b"data")[b"data"]
    sound = _Sound("caf", data.start + 4, data.size - 4, _CAF, data.start - 8, 4)
    return _cut(content, start, sound)


def cut_au(content: Content, start: int) -> Part:
    chunks = _BIG if content[start : start + 4] == b".snd" else _LITTLE
    (offset,), (size,) = (chunks.size.unpack_from(content, start + at) for at in (4, 8))
    return _cut(content, start, _Sound("au", start + max(offset, 24), size, chunks, start + 8))


def cut_nsp(content: Content, start: int) -> Part:
    for chunk in _LITTLE.walk(content, start + 12):
        if chunk.name in (b"SDA_", b"SD_B", b"SDAB"):
            sound = _Sound("nsp", chunk.start, chunk.size, _LITTLE, None, libsndfile=False)
            return _cut(content, start, sound)
    raise damaged()


def cut_sphere(content: Content, start: int) -> Part:
    stated = re.match(rb" *(\d+)\n", content[start + 8 : start + 16])
    if not stated:
        raise damaged()
    header = content[start : start + int(stated[1])]
    numbers = {key: int(value) for key, value in re.findall(rb"\n(\w+) -i (\d{1,12})", header)}
    count, rate = numbers.get(b"sample_count", 0), numbers.get(b"sample_rate", 0)
    if b"embedded-" in header:  # It is compressed, so the count says nothing of the bytes.
        end = find_landmark(content, start + len(header)).start
        return Part.of(content, start, end, "nistsphere", least_seconds=rate and count / rate)
    size = count * numbers.get(b"channel_count", 1) * numbers.get(b"sample_n_bytes", 1)
    sound = _Sound("nistsphere", start + len(header), size, _BIG, None, libsndfile=False)
    return _cut(content, start, sound)


def _cut(content: Content, start: int, sound: _Sound) -> Part:
    if sound.start > len(content):
        raise truncated()
    if not 0 < sound.size < _PLACEHOLDER:
        end = find_landmark(content, sound.start, or_chunk=True).start
        # Text may follow, but zeros are as likely to be silence as padding.
        size = _without_ending(content, sound.start, end, _TEXT)
        return _resized(content, start, sound, size, end, vouched=0.0)

    stated_end = sound.start + sound.size
    end = _after_metadata(content, sound)
    if end == len(content) or landmark_within(content, end, end + 1):
        return _as_stated(content, start, sound, end)
    following = find_landmark(content, sound.start).start
    if following < stated_end - _SLACK:
        raise truncated()
    if following < stated_end:
        return _resized(content, start, sound, following - sound.start, following)
    if end > stated_end + sound.chunks.alignment or frames.run_at(content, end):
        return _as_stated(content, start, sound, end)

    overrun_end = find_landmark(content, stated_end, or_chunk=True).start
    overrun = _without_ending(content, stated_end, overrun_end, _TEXT + _FILLER)
    if overrun < _SLACK:
        return _as_stated(content, start, sound, stated_end)
    size = max((sound.size + overrun) // sound.block * sound.block, sound.size)
    return _resized(content, start, sound, size, overrun_end, vouched=sound.size / size)


def _after_metadata(content: Content, sound: _Sound) -> int:
    """Return the end of the chunks that follow the sound, which may overhang the file."""
    end = sound.start + sound.size
    if end >= len(content):
        return end
    end = min(sound.chunks.after(content, sound.start, sound.size), len(content))
    for chunk in sound.chunks.walk(content, end):
        if chunk.start + chunk.size > len(content) or starts_with(content, end):
            break
        if chunk.name == b"data" and chunk.size:
            raise AudioError("its sound is in more than one data chunk; export it again")
        end = min(sound.chunks.after(content, chunk.start, chunk.size), len(content))
    return end


def _without_ending(content: Content, start: int, end: int, endings: bytes) -> int:
    """Return a stretch's length without a last run of these bytes, unless that may be chance."""
    stop, block = end, b""
    while stop > start and not block:
        stop, previous = max(stop - 2**16, start), stop
        block = content[stop:previous].rstrip(endings)
    stop += len(block)
    return (stop if stop == start or end - stop >= _CHANCE_RUN else end) - start


def _as_stated(content: Content, start: int, sound: _Sound, end: int) -> Part:
    stated_end = sound.start + sound.size
    if sound.pcm16:
        samples = memoryview(content)[sound.start : stated_end]
        return Part(samples, end, sound.demuxer, pcm16=sound.pcm16)
    # A chunk after the sound may say how to decode it. Some decoders would play it instead.
    kept = end if sound.demuxer in ("aiff", "caf", "wav") else stated_end
    return Part(memoryview(content)[start:kept], end, sound.demuxer, libsndfile=sound.libsndfile)


def _resized(
    content: Content, start: int, sound: _Sound, size: int, end: int, *, vouched: float = 1.0
) -> Part:
    """Return the part with a header that tells the truth."""
    if sound.pcm16 or not size:
        samples = memoryview(content)[sound.start : sound.start + size]
        return Part(samples, end, sound.demuxer, pcm16=sound.pcm16, vouched=vouched)
    splice = Splice(content, start)
    if sound.size_at is not None:
        field = sound.size_format or sound.chunks.size
        written = field.pack(min(size + sound.size_bias, 256**field.size - 1))
        splice.replace(sound.size_at, sound.size_at + field.size, written)
    part = splice.part(sound.start + size, sound.demuxer, libsndfile=sound.libsndfile)
    return replace(part, end=end, vouched=vouched)
