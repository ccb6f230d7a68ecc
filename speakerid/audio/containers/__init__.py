"""Where the audio lies in a file.

Decoders trust the first header that they meet. Real files have tags and stray bytes before,
between and after their audio, are joined end to end, and have headers that a recorder never
finished. So a file is first cut into parts, each of which is one tidy file of its own format.

Bytes decide whether audio is missing: sizes, counts and checksums. Clocks and timestamps do not.
"""

import struct
from collections.abc import Callable, Iterator

from speakerid.audio.containers import chunked, flac, frames, matroska, mp4, ogg, opaque
from speakerid.audio.containers.landmarks import Landmark, look_ahead, skip_tags, starts_with
from speakerid.audio.containers.part import MAX_PARTS, Content, Part, truncated
from speakerid.errors import AudioError

__all__ = ["Content", "Part", "has_header", "split"]


_CUTTERS: dict[str, Callable[[Content, int], Part]] = {
    "aiff": chunked.cut_aiff,
    "au": chunked.cut_au,
    "caf": chunked.cut_caf,
    "nistsphere": chunked.cut_sphere,
    "nsp": chunked.cut_nsp,
    "w64": chunked.cut_w64,
    "wav": chunked.cut_wav,
    "flac": flac.cut,
    "matroska": matroska.cut,
    "mov": mp4.cut,
    "ogg": ogg.cut,
    "aac": frames.cut_adts,
    "amr": frames.cut_amr,
    "mp3": frames.cut_mp3,
    "asf": opaque.cut_asf,
    "avi": opaque.cut_avi,
    "flv": opaque.cut_flv,
}


def has_header(content: Content) -> bool:
    """Say whether the file starts as one of a known format does."""
    return _part_at(content, skip_tags(content, 0)) is not None


def split(content: Content, *, is_other_format: Callable[[memoryview], bool]) -> Iterator[Part]:
    """Yield the parts in order, or raise AudioError at the first that has lost audio.

    `is_other_format` is asked about a file that starts in no way that is known here.
    """
    position = skip_tags(content, 0)
    found = _part_at(content, position)
    if not found:
        if content[:4] == b"PK\3\4" or content[257:262] == b"ustar":
            raise AudioError("it is an archive, not audio; unpack it first")
        whole = Part.of(content, position, len(content), demuxer=None)
        if is_other_format(whole.content):
            yield whole
            return
    for _ in range(MAX_PARTS + 1):
        if not (found := found or _next_part(content, position)):
            return
        part = _cut(content, found)
        yield part
        position, found = part.end, None
    raise AudioError(f"it is joined from more than the limit of {MAX_PARTS:,} files")


def _part_at(content: Content, position: int) -> Landmark | None:
    return starts_with(content, position) or frames.run_at(content, position)


def _next_part(content: Content, position: int) -> Landmark | None:
    """Look past tags and stray bytes."""
    for landmark in look_ahead(content, position, frames.SYNCS):
        if found := landmark if landmark.is_header else frames.run_at(content, landmark.start):
            return found
    return None


def _cut(content: Content, header: Landmark) -> Part:
    try:
        return _CUTTERS[header.kind](content, header.start)
    except (IndexError, struct.error):  # The file ends within a header.
        raise truncated() from None
