"""Byte patterns that start a file or a tag. Each is long enough never to be met in sound."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from speakerid.audio.containers.part import MAX_ELEMENTS, Content, too_many_elements

REACH = 2**26
"""Bytes. A search goes no further, so that a huge file of something else is soon refused."""
_LONGEST = 200  # Bytes, which any pattern fits in.


class _Pattern(NamedTuple):
    """`re` skips quickly to a fixed byte, so a pattern starts at its magic and looks back."""

    kind: str
    magic: bytes
    after: bytes = b""
    before: bytes = b""


# The kinds are FFmpeg's names. WAV and FLAC are tried first, which saves compiling the rest.
_HEADERS = (
    _Pattern("wav", b"R", rb"(?:IF[FX]|F64)....WAVE"),
    _Pattern("flac", b"fLaC", rb'[\0\x80]\0\0"'),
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
_HEADER_KINDS = {pattern.kind for pattern in _HEADERS} | {"aac"}


class Landmark(NamedTuple):
    kind: str
    """A header's, a tag's, "sought" for a caller's own pattern, or "end" for that of the file."""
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
    content: Content, position: int, sought: tuple[bytes, ...] = (), *, stop: int | None = None
) -> Landmark:
    """Return the next header, tag or pattern among `sought`, or else the end of the file."""
    patterns = _HEADERS + _TAGS
    stop = position + REACH if stop is None else stop
    if position < len(content):
        for match in _anywhere(patterns, sought).finditer(content, position, stop + _LONGEST):
            start = match.start(match.lastindex or 0)
            if start >= stop:
                break
            if not match.lastindex:
                return Landmark("sought", start, start)
            kind = patterns[match.lastindex - 1].kind
            if start >= position:
                is_tag = kind not in _HEADER_KINDS
                end = _tag_end(content, kind, start, match.end()) if is_tag else start
                return Landmark(kind, start, end)
    return Landmark("end", len(content), len(content))


def landmark_within(content: Content, start: int, stop: int) -> Landmark | None:
    """An element that was cut off swallows the start of whatever was put after it."""
    landmark = find_landmark(content, start, stop=stop)
    return None if landmark.kind == "end" else landmark


def look_ahead(content: Content, position: int, sought: tuple[bytes, ...]) -> Iterator[Landmark]:
    """Yield each match of `sought` that is outside a tag, and then the next header or the end."""
    stop = position + REACH
    for _ in range(MAX_ELEMENTS):
        landmark = find_landmark(content, position, sought, stop=stop)
        if landmark.kind == "sought":
            yield landmark
            position = landmark.start + 1
        elif landmark.is_header or landmark.kind == "end":
            yield landmark
            return
        else:
            position = landmark.end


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
