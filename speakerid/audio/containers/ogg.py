"""Ogg: numbered pages with checksums. Their end marks and positions are often wrong."""

import struct
import zlib

from speakerid.audio.containers.landmarks import resume
from speakerid.audio.containers.part import (
    MAX_ELEMENTS,
    Content,
    Part,
    Splice,
    damaged,
    too_many_elements,
    truncated,
)

_PAGE = struct.Struct("<4sxBqIIIB")
_CAPTURE = (rb"OggS\0",)
_FIRST_PAGE = 2  # a flag
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def cut(content: Content, start: int) -> Part:
    splice = Splice(content, start)
    latest: dict[int, tuple[int, int]] = {}  # Each stream's last page number and position.
    position, is_past_first_pages = start, False
    for _ in range(MAX_ELEMENTS):
        if content[position : position + 4] != b"OggS":
            if (found := resume(content, position, _CAPTURE)) is None:
                break
            splice.replace(position, found)
            position = found
        _, flags, granule, serial, number, checksum, segments = _PAGE.unpack_from(content, position)
        if flags & _FIRST_PAGE and is_past_first_pages:
            break
        is_past_first_pages = not flags & _FIRST_PAGE
        body = position + _PAGE.size + segments
        end = body + sum(content[position + _PAGE.size : body])
        if end > len(content):
            raise truncated()
        last_number, last_granule = latest.get(serial, (0, 0))
        # A saved broadcast jumps from its headers to the page at which the listener came in.
        is_after_gap = last_granule > 0 and number > last_number + 1
        if is_after_gap or _checksum(content[position:end]) != checksum:
            raise damaged()
        latest[serial] = number, (last_granule if granule == -1 else granule)
        position = end
    else:
        raise too_many_elements()

    (_, length), *other_streams = latest.values()
    first_packet = start + _PAGE.size + content[start + _PAGE.size - 1]
    header = content[first_packet : first_packet + 12]
    if other_streams or not header.startswith((b"OpusHead", b"\1vorbis")):
        return splice.part(position, "ogg")
    if header.startswith(b"OpusHead"):
        length -= int.from_bytes(header[10:], "little")  # the encoder's delay
    return splice.part(position, "ogg", padded_from=max(length, 0))


def _checksum(page: bytes) -> int:
    """Ogg's CRC is zlib's with every bit order reversed, and with no inversions."""
    blanked = page[:22] + bytes(4) + page[26:]
    mirrored = zlib.crc32(blanked.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED))
