"""FLAC: blocks of metadata, the first of which counts the samples, and then numbered frames."""

import re
import sys

from speakerid.audio.containers.landmarks import find_landmark
from speakerid.audio.containers.part import (
    MAX_ELEMENTS,
    Content,
    Part,
    Splice,
    too_many_elements,
    truncated,
)

_SYNC = re.compile(rb"\xff\xf8")  # That of a stream with one block size.


def cut(content: Content, start: int) -> Part:
    block_size = int.from_bytes(content[start + 10 : start + 12])
    packed = int.from_bytes(content[start + 18 : start + 26])
    rate, samples = packed >> 44, packed % 2**36
    first_frame = _after_metadata(content, start + 4)

    splice = Splice(content, start)
    landmark = find_landmark(content, first_frame)
    while landmark.end > landmark.start and _SYNC.match(content, landmark.end):
        splice.replace(landmark.start, landmark.end)
        landmark = find_landmark(content, landmark.end)
    end = landmark.start
    frames = -(-samples // max(block_size, 1))
    is_plain = (
        0 < frames <= sys.maxunicode
        and _SYNC.match(content, first_frame) is not None
        and not _may_have_frame(content, first_frame, end, frames)
    )
    seconds = rate and samples / rate
    return splice.part(end, "flac", libsndfile=is_plain, gapless=True, least_seconds=seconds)


def _after_metadata(content: Content, position: int) -> int:
    for _ in range(MAX_ELEMENTS):
        is_last = content[position] & 0x80
        position += 4 + int.from_bytes(content[position + 1 : position + 4])
        if position > len(content):
            raise truncated()
        if is_last:
            return position
    raise too_many_elements()


def _may_have_frame(content: Content, start: int, end: int, number: int) -> bool:
    """Chance may say yes, which only costs the quicker decoder."""
    coded = chr(number).encode(errors="surrogatepass")  # FLAC codes numbers as UTF-8 does.
    return any(
        content[sync.start() + 4 : sync.start() + 4 + len(coded)] == coded
        for sync in _SYNC.finditer(content, start, end)
    )
