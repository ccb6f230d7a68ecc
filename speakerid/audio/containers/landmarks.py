"""Byte patterns that start a file or a tag. Each is long enough never to be met in sound."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.audio.containers.part import MAX_ELEMENTS, Content, too_many_elements

REACH = 2**26
"""Bytes. A search goes no further, so that a huge file of something else is soon refused."""
_LONGEST = 130  # Bytes, which any pattern fits in.
_BLOCK = 2**16  # bytes


class _Pattern(NamedTuple):
    """`re` skips quickly to a fixed byte, so a pattern starts at its magic and looks back."""

    kind: str
    magic: bytes
    after: bytes = b""
    before: bytes = b""


# The kinds are FFmpeg's names. WAV and FLAC are tried first, which saves compiling the rest.
_HEADERS = (
    _Pattern("wav", b"RIFF", rb"....WAVE"),
    _Pattern("flac", b"fLaC", rb'[\0\x80]\0\0"'),
    _Pattern("wav", b"RIFX", rb"....WAVE"),
    _Pattern("wav", b"RF64", rb"....WAVE"),
    _Pattern("aiff", b"FORM", rb"....AIF[FC]"),
    _Pattern("amr", b"#!AMR", rb"(?:-WB)?\n"),
    _Pattern("asf", b"0&\xb2u\x8ef\xcf\x11"),
    _Pattern("au", b".snd", rb"\0\0.{6}\0\0\0"),
    _Pattern("au", b"dns.", rb"..\0\0.{5}\0\0\0"),
    _Pattern("avi", b"RIFF", rb"....AVI "),
    _Pattern("caf", b"caff", rb"\0\x01\0\0desc"),
    _Pattern("flv", b"FLV\1", rb".\0\0\0\t"),
    _Pattern("matroska", b"\x1aE\xdf\xa3", rb".{1,8}B[\x82\x85-\x87\xf2\xf3\xf7]"),
    _Pattern("mov", b"ftyp", rb"[ -~]{3}", before=rb"\0\0\0."),
    _Pattern("nistsphere", b"NIST_1A\n"),
    _Pattern("nsp", b"FORMDS16"),
    _Pattern("ogg", b"OggS", rb"\0\x02"),
    _Pattern("w64", b"riff.\x91\xcf\x11"),
    # An MP3's first frame may be an empty one that counts the others.
    *(
        _Pattern("mp3", magic, rb"\0\0\0", before=rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb].{%d}" % gap)
        for magic in (b"Xing", b"Info")
        for gap in (11, 19, 34)
    ),
)
_TAGS = (
    _Pattern("id3v2", b"ID3", rb"[\x02-\x04]\0[\0\x10\x20\x40\x50\x80\x90\xc0][\0-\x7f]{4}"),
    _Pattern(
        "id3v1", b"TAG", rb"(?:.{125}\Z|.{90}(?:[\0 ]{4}|[12][09]\d\d)[\0 -~\xa0-\xff]{29}..)"
    ),
    _Pattern("ape", b"APETAGEX", rb".{24}"),
    _Pattern("lyrics", b"LYRICSBEGIN"),
)
# Where sound has no size to go by, the chunks that follow it are known by their names.
_CHUNKS = (
    *(
        _Pattern("chunk", name, rb"..\0\0")
        for name in (b"LIST", b"cue ", b"bext", b"iXML", b"_PMX", b"JUNK", b"smpl")
    ),
    *(
        _Pattern("chunk", name, rb"\0\0")
        for name in (b"NAME", b"ANNO", b"AUTH", b"MARK", b"COMT", b"APPL", b"LIST")
    ),
    *(_Pattern("chunk", name, rb"....ID3") for name in (b"id3 ", b"ID3 ")),
    _Pattern("chunk", b"LIST", rb"....INFO"),
    _Pattern("chunk", b"info", rb"\0{6}"),
)
_HEADER_KINDS = {pattern.kind for pattern in _HEADERS} | {"aac"}


class Landmark(NamedTuple):
    kind: str
    """A header's, a tag's, "chunk", "sought" for a caller's own pattern, or "end"."""
    start: int
    end: int
    """After a tag, or else `start`."""

    @property
    def is_header(self) -> bool:
        return self.kind in _HEADER_KINDS


def starts_with(content: Content, position: int) -> Landmark | None:
    """Return the header that starts exactly here."""
    for patterns in (_HEADERS[:2], _HEADERS[2:]):
        if match := _anchored(patterns).match(content, position):
            return Landmark(patterns[(match.lastindex or 0) - 1].kind, position, position)
    return None


def find_landmark(
    content: Content, position: int, *, stop: int | None = None, or_chunk: bool = False
) -> Landmark:
    """Return the next header or tag, or else the end of the file."""
    patterns = _HEADERS + _TAGS + _CHUNKS * or_chunk
    stop = min(position + REACH if stop is None else stop, len(content))
    matches = _anywhere(patterns, ()).finditer
    for first, last in _likely_stretches(content, position, stop, _pairs_in(patterns)):
        for match in matches(content, first, last + _LONGEST):
            landmark = _landmark(content, match, patterns)
            if match.start() <= last and position <= landmark.start < stop:
                return landmark
    return Landmark("end", len(content), len(content))


def landmark_within(content: Content, start: int, stop: int) -> Landmark | None:
    """An element that was cut off swallows the start of whatever was put after it."""
    landmark = find_landmark(content, start, stop=stop)
    return None if landmark.kind == "end" else landmark


def look_ahead(content: Content, position: int, sought: tuple[bytes, ...]) -> Iterator[Landmark]:
    """Yield each header and each match of `sought`, unless it is within a tag."""
    patterns, earliest, stop = _HEADERS + _TAGS, position, position + REACH
    search = _anywhere(patterns, sought).search
    for _ in range(MAX_ELEMENTS):
        if not (match := search(content, position, stop)):
            return
        landmark = _landmark(content, match, patterns)
        if landmark.start >= earliest and landmark.end == landmark.start:
            yield landmark
        position = max(landmark.end, match.start() + 1)


def resume(content: Content, position: int, sought: tuple[bytes, ...]) -> int | None:
    """Return where a stream goes on after stray bytes, or None if it ends or another starts."""
    landmark = next(look_ahead(content, position, sought), None)
    return landmark.start if landmark and landmark.kind == "sought" else None


def skip_tags(content: Content, position: int) -> int:
    """Return the first place from here that is not within an ID3v2 tag."""
    for _ in range(MAX_ELEMENTS):
        if content[position : position + 3] != b"ID3":
            return position
        if not (match := _anchored(_TAGS[:1]).match(content, position)):
            return position
        position = _tag_end(content, "id3v2", position, match.end())
    raise too_many_elements()


def _likely_stretches(
    content: Content, start: int, stop: int, is_likely: NDArray[np.bool_]
) -> Iterator[tuple[int, int]]:
    """Yield where a magic may be, by two of its bytes. That is several times as fast as `re`."""
    stop = min(stop + _LONGEST, len(content))
    for block in range(start, stop, _BLOCK):
        pairs = np.frombuffer(content, "<u2", min(stop - block, _BLOCK) // 2, block)
        places = block + 2 * np.flatnonzero(is_likely.take(pairs, mode="wrap"))
        if len(places) > _BLOCK // _LONGEST:
            yield block - 1, block + _BLOCK
        else:
            yield from ((place - 1, place) for place in places.tolist())


@cache
def _pairs_in(patterns: tuple[_Pattern, ...]) -> NDArray[np.bool_]:
    table = np.zeros(2**16, bool)
    table[[int.from_bytes(p.magic[at : at + 2], "little") for p in patterns for at in (0, 1)]] = (
        True
    )
    return table


def _landmark(content: Content, match: re.Match[bytes], patterns: tuple[_Pattern, ...]) -> Landmark:
    start = match.start(match.lastindex or 0)
    kind = patterns[match.lastindex - 1].kind if match.lastindex else "sought"
    is_tag = any(kind == tag.kind for tag in _TAGS)
    return Landmark(kind, start, _tag_end(content, kind, start, match.end()) if is_tag else start)


def _tag_end(content: Content, kind: str, start: int, matched: int) -> int:
    """A tag may hold a picture, or a recording, which is not to be played."""
    size = 0
    if kind == "id3v2":
        for septet in content[start + 6 : start + 10]:
            size = size << 7 | septet
    elif kind == "ape" and content[start + 23] & 0x20:  # The tag's header, and not its footer.
        size = int.from_bytes(content[start + 12 : start + 16], "little")
    return min(matched + size, len(content))


@cache
def _anchored(patterns: tuple[_Pattern, ...]) -> re.Pattern[bytes]:
    branches = [b"()%b%b%b" % (p.before, re.escape(p.magic), p.after) for p in patterns]
    return re.compile(b"|".join(branches), re.DOTALL)


@cache
def _anywhere(patterns: tuple[_Pattern, ...], sought: tuple[bytes, ...]) -> re.Pattern[bytes]:
    branches = [
        b"%b(?<=()%b%b)%b" % (re.escape(p.magic), p.before, re.escape(p.magic), p.after)
        for p in patterns
    ]
    return re.compile(b"|".join([*branches, *sought]), re.DOTALL)
