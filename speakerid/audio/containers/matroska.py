"""WebM and Matroska: a segment of clusters of blocks. A browser gives sizes to blocks alone."""

import re
import struct

from speakerid.audio.containers.landmarks import landmark_within, resume
from speakerid.audio.containers.part import (
    MAX_ELEMENTS,
    MAX_PARTS,
    Content,
    Part,
    Splice,
    damaged,
    too_many_elements,
    truncated,
)

_SEGMENT, _INFO, _CLUSTER = b"\x18S\x80g", b"\x15I\xa9f", b"\x1fC\xb6u"
_TRACKS, _TIME_UNIT, _DURATION = b"\x16T\xaek", b"*\xd7\xb1", b"D\x89"
_UNKNOWN_SIZE = b"\1" + b"\xff" * 7
_SIZE = rb"(?:[\x80-\xff]|[\x40-\x7f].|[\x20-\x3f]..|[\x10-\x1f]...|\x08....|\x01\0.{6})"
_IN_SEGMENT = (_CLUSTER, b"\x1cS\xbbk", b"\x11M\x9bt", b"\x12T\xc3g", b"\x19A\xa4i", b"\x10C\xa7p")
_IN_CLUSTER = (
    rb"\xa3%b[\x81-\x8f]" % _SIZE,  # a block, and its track
    rb"\xa0%b[\xa1\x9b\xfb]" % _SIZE,  # a group around one
    rb"[\xe7\xa7\xab\xbf][\x81-\x88]",  # times, places and a checksum
    rb"\xec%b\0\0" % _SIZE,  # empty space
)
_ELEMENT = re.compile(b"|".join(_IN_CLUSTER + _IN_SEGMENT), re.DOTALL)
_HEADER = re.compile(b"|".join([_INFO, _TRACKS, *_IN_SEGMENT[1:], rb"\xec", rb"\xbf\x84"]))
_RESUMPTIONS = (*_IN_SEGMENT[:2], rb"\xa3%b\x81..\x80" % _SIZE)


def cut(content: Content, start: int) -> Part:
    _, body, size = _element(content, start)
    segment = body + (size or 0)
    name, body, size = _element(content, segment)
    if name != _SEGMENT:
        raise damaged()
    stated_end = None if size is None else body + size
    first_cluster, seconds = _read_headers(content, body)
    clusters = _Clusters(content, first_cluster)

    splice = Splice(content, start)
    if clusters.strays or clusters.end > (stated_end or clusters.end):
        sizes = [(*span, _UNKNOWN_SIZE) for span in [(segment + 4, body), *clusters.sizes]]
        for edit in sorted(sizes + [(*span, b"") for span in clusters.strays]):
            splice.replace(*edit)
    # A page may state the duration by its own clock, so that counts only if bytes are missing too.
    is_short = clusters.ends_abruptly or clusters.end < (stated_end or 0)
    return splice.part(
        clusters.end, "matroska", gapless=bool(clusters.strays), least_seconds=seconds * is_short
    )


class _Clusters:
    """A walk over every block, from the first cluster to whatever belongs to none."""

    def __init__(self, content: Content, position: int) -> None:
        self.sizes: list[tuple[int, int]] = []
        """Where those of the clusters are written."""
        self.strays: list[tuple[int, int]] = []
        self.ends_abruptly = False
        cluster_end = latest = position
        for _ in range(MAX_ELEMENTS):
            if _ELEMENT.match(content, position):
                name, body, size = _element(content, position)
                if len(name) == 4 and position < cluster_end:
                    raise damaged()
                if name == _CLUSTER:
                    self.sizes.append((position + 4, body))
                    position, cluster_end = body, body + (size or 0)
                    continue
                if size is not None and body + size <= len(content):
                    latest, position = position, body + size
                    continue
                self.ends_abruptly = True
            if len(content) - position < 4:  # Too little to be an element.
                self.ends_abruptly |= content[position : position + 1] == b"\xa3"
                break
            if landmark_within(content, latest, position):
                position, self.ends_abruptly = latest, True
                break
            if (found := resume(content, position + self.ends_abruptly, _RESUMPTIONS)) is None:
                break
            if len(self.strays) == MAX_PARTS:
                raise damaged()
            self.strays.append((position, found))
            latest, position, cluster_end = found, found, cluster_end + found - position
            self.ends_abruptly = False
        else:
            raise too_many_elements()
        if position < cluster_end:
            raise truncated()
        self.end = position


def _read_headers(content: Content, position: int) -> tuple[int, float]:
    """Return where the headers end, and the stated duration in seconds or 0."""
    unit, duration, info_end = 10**6, 0.0, 0
    for _ in range(MAX_ELEMENTS):
        if position >= info_end and not _HEADER.match(content, position):
            break
        name, body, size = _element(content, position)
        end = body + (size or 0)
        if end > len(content):
            raise truncated()
        if name == _TIME_UNIT:
            unit = int.from_bytes(content[body : min(end, body + 8)])
        elif name == _DURATION and size:
            (duration,) = struct.unpack_from(">f" if size == 4 else ">d", content, body)
        position, info_end = (body, end) if name == _INFO else (end, info_end)
    return position, unit * duration / 1e9 if duration > 0 else 0.0


def _element(content: Content, position: int) -> tuple[bytes, int, int | None]:
    """Return an element's name, where its body starts, and its size if that is known."""
    size_at = position + 9 - content[position].bit_length()
    width = 9 - content[size_at].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(content[size_at : size_at + width]) & unknown
    return content[position:size_at], size_at + width, None if size == unknown else size
