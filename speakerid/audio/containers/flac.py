"""FLAC: blocks of metadata, the first of which counts the samples, and then numbered frames."""

import re

from speakerid.audio.containers.landmarks import find_landmark
from speakerid.audio.containers.part import (
    MAX_ELEMENTS,
    Content,
    Part,
    Splice,
    too_many_elements,
    truncated,
)

_SYNC = re.compile(rb"\xff\xf8..", re.DOTALL)  # That of a stream with one block size.


def cut(content: Content, start: int) -> Part:
    block_size = int.from_bytes(content[start + 10 : start + 12])
    packed = int.from_bytes(content[start + 18 : start + 26])
    rate, samples = packed >> 44, packed % 2**36
    first_frame = _after_metadata(content, start + 4)

    # Searching all of a long file for landmarks would take half as long as decoding it.
    count = -(-samples // max(block_size, 1))
    stop = len(content)
    for magic in (b"fLaC", b"APETAGEX", b"ID3\3", b"ID3\4"):
        stop = max(content.find(magic, first_frame, stop), 0) or stop
    last_frame = _find_frame(content, first_frame, count - 1, stop)

    splice = Splice(content, start)
    landmark = find_landmark(content, last_frame or first_frame)
    while landmark.end > landmark.start and _SYNC.match(content, landmark.end):
        splice.replace(landmark.start, landmark.end)
        landmark = find_landmark(content, landmark.end)
    end = landmark.start
    is_plain = last_frame is not None and _find_frame(content, last_frame, count, end) is None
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


def _find_frame(content: Content, start: int, number: int, end: int) -> int | None:
    """Return a place no later than the frame of this number, or None if there is no such frame."""
    if not 0 <= number <= 0x10FFFF:
        return None
    coded = chr(number).encode(errors="surrogatepass")  # FLAC codes numbers as UTF-8 does.
    for sync in _SYNC.finditer(content, start, end):
        if content[sync.end() : sync.end() + len(coded)] == coded:
            return sync.start()
    return None
