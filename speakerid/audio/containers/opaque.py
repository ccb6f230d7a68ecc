"""WMA, AVI and FLV, whose insides are left to FFmpeg."""

from speakerid.audio.containers import frames
from speakerid.audio.containers.landmarks import find_landmark
from speakerid.audio.containers.part import MAX_PARTS, Content, Part, truncated

_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_IS_STREAMED = 1  # a flag
_AVI_UNKNOWN_SIZE = 0xFFFFFFFF


def cut_asf(content: Content, start: int) -> Part:
    header_end = min(start + _number(content, start + 16, 8), len(content))
    properties = content.find(_ASF_PROPERTIES, start, header_end)
    if properties < 0 or content[properties + 88] & _ASF_IS_STREAMED:
        return _cut(content, start, header_end - start, "asf")
    return _cut(content, start, _number(content, properties + 40, 8), "asf")


def cut_avi(content: Content, start: int) -> Part:
    size = _number(content, start + 4, 4)
    return _cut(content, start, 0 if size == _AVI_UNKNOWN_SIZE else size + 8, "avi")


def cut_flv(content: Content, start: int) -> Part:
    return _cut(content, start, 0, "flv")


def _number(content: Content, position: int, width: int) -> int:
    return int.from_bytes(content[position : position + width], "little")


def _cut(content: Content, start: int, least_size: int, demuxer: str) -> Part:
    """Return what comes before the next file or tag."""
    position = start + max(least_size, 1)
    if position > len(content):
        raise truncated()
    for _ in range(MAX_PARTS):
        landmark = find_landmark(content, position)
        # The first frame of an MP3 may be among the packets.
        if landmark.kind != "mp3" or frames.run_at(content, landmark.start):
            break
        position = landmark.start + 1
    return Part.of(content, start, landmark.start, demuxer)
