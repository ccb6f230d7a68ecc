"""m4a, MP4 and 3GP: boxes that state their sizes. A streamed one repeats a pair of them."""

import struct

from speakerid.audio.containers.landmarks import landmark_within, resume, starts_with
from speakerid.audio.containers.part import (
    MAX_ELEMENTS,
    Content,
    Part,
    Splice,
    too_many_elements,
    truncated,
)

_BOX = struct.Struct(">I4s")
_NEEDED = {b"moov", b"mdat", b"moof"}
_RESUMPTIONS = (rb"\0...moof\0\0\0\x10mfhd", rb"\0...moov\0\0\0[lx]mvhd", rb"\0...mdat")


def cut(content: Content, start: int) -> Part:
    splice = Splice(content, start)
    latest = position = start
    for _ in range(MAX_ELEMENTS):
        name, end = _box(content, position)
        is_next_file = position > start and starts_with(content, position)
        if name and end <= len(content) and not is_next_file:
            latest, position = position, end
            continue
        latest_name, _ = _box(content, latest)
        if name in _NEEDED or latest_name == b"moof":
            raise truncated()
        if is_next_file or position == len(content):
            break
        swallowed = landmark_within(content, latest + 1, position)
        if swallowed and (swallowed.is_header or latest_name == b"mdat"):
            raise truncated()
        if (found := resume(content, position, _RESUMPTIONS)) is None:
            break
        splice.replace(position, found)
        latest = position = found
    else:
        raise too_many_elements()
    return splice.part(position, "mov", gapless=bool(splice))


def _box(content: Content, position: int) -> tuple[bytes | None, int]:
    """Return a box's name and its end. There is no name if this is no box."""
    if position + _BOX.size > len(content):
        return None, position
    size, name = _BOX.unpack_from(content, position)
    if size == 1:
        size = int.from_bytes(content[position + 8 : position + 16])
    elif size == 0 and name == b"mdat":
        size = len(content) - position
    is_box = size >= _BOX.size and name.replace(b" ", b"").isalnum()
    return (name, position + size) if is_box else (None, position)
