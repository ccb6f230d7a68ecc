"""MP3, AAC and AMR: frames that each give their own size, with no container around them.

A frame's header is short enough to turn up in any bytes, so only a run of frames counts.
"""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache

from speakerid.audio.containers.landmarks import Landmark, landmark_within, look_ahead
from speakerid.audio.containers.part import (
    MOST_LOST,
    Content,
    Part,
    Splice,
    damaged,
    truncated,
)
from speakerid.audio.limits import MAX_SECONDS, too_long

_FIRST_RUN = 5  # frames
_MOST_FRAMES = MAX_SECONDS * 100  # The shortest are AAC's at 96 kHz.

_MPEG_RATES = (44100, 48000, 32000)
# In kbit/s, by whether it is MPEG-1, and by layer.
_MPEG_BIT_RATES = {
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
_COUNT = re.compile(rb"(?:.{13}|.{21}|.{36})(?:Xing|Info)\0\0\0(.)(....)", re.DOTALL)
_AMR_BYTES = {
    b"#!AMR\n": (13, 14, 16, 18, 20, 21, 27, 32, 6, 0, 0, 0, 0, 0, 0, 1),
    b"#!AMR-WB\n": (18, 24, 33, 37, 41, 47, 51, 59, 61, 6, 0, 0, 0, 0, 1, 1),
}


@dataclass(frozen=True)
class _Framing:
    demuxer: str
    sync: re.Pattern[bytes]
    """Matches a frame's header."""
    read: Callable[[bytes], tuple[int, Hashable]]
    """From a header, the frame's size, and what all frames of a stream share."""
    later_run: int = 3
    """How many frames show that a stream goes on after stray bytes."""

    def frame(self, content: Content, position: int) -> tuple[int, Hashable]:
        """The size is 0 if no frame starts here."""
        header = self.sync.match(content, position)
        return self.read(header[0]) if header else (0, None)

    def is_run(self, content: Content, position: int, length: int, kind: Hashable = None) -> bool:
        """Say whether so many frames of one kind start here, or nearly so many end the file."""
        for count in range(length):
            size, its_kind = self.frame(content, position)
            if not size or its_kind != (kind := kind or its_kind):
                return position == len(content) and count >= length - 2
            position += size
        return True


@lru_cache(1024)
def _read_mpeg(header: bytes) -> tuple[int, tuple[int, int, bool]]:
    version, layer = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3)
    rate = _MPEG_RATES[header[2] >> 2 & 3] >> (2, 0, 1, 0)[version]
    samples = 576 if layer == 3 and version != 3 else 1152
    bit_rate = _MPEG_BIT_RATES[version == 3, layer][(header[2] >> 4) - 1]
    size = samples * 125 * bit_rate // rate + (header[2] >> 1 & 1)
    return size, (rate, samples, header[3] >> 6 == 3)


def _read_adts(header: bytes) -> tuple[int, Hashable]:
    size = int.from_bytes(header[3:6]) >> 5 & 0x1FFF
    return size * (size > 7), (header[1], header[2] & 0xFD, header[3] >> 6)


def _any_of(is_valid: Callable[[int], object]) -> bytes:
    return b"[%b]" % re.escape(bytes(byte for byte in range(256) if is_valid(byte)))


_MPEG = _Framing(
    "mp3",
    # Layers II and III. Layer I has the header that quiet 16-bit samples most often look like.
    re.compile(
        rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd]%b."
        % _any_of(lambda byte: 0 < byte >> 4 < 15 and byte >> 2 & 3 < 3),
        re.DOTALL,
    ),
    _read_mpeg,
)
_ADTS = _Framing("aac", re.compile(rb"\xff[\xf0\xf1\xf8\xf9]....", re.DOTALL), _read_adts)


SYNCS = (_MPEG.sync.pattern, _ADTS.sync.pattern)


def run_at(content: Content, position: int) -> Landmark | None:
    """Return the run of MP3 or AAC frames that starts exactly here."""
    for framing in (_MPEG, _ADTS):
        if framing.is_run(content, position, _FIRST_RUN):
            return Landmark(framing.demuxer, position, position)
    return None


def cut_adts(content: Content, start: int) -> Part:
    return _cut(content, start, start, _ADTS)[0]


def cut_amr(content: Content, start: int) -> Part:
    magic = content[start : content.find(b"\n", start) + 1]
    sizes = _AMR_BYTES[magic]
    sync = re.compile(_any_of(lambda byte: byte & 0x87 == 4 and sizes[byte >> 3]))
    framing = _Framing("amr", sync, lambda header: (sizes[header[0] >> 3], magic), 8)
    return _cut(content, start, start + len(magic), framing)[0]


def cut_mp3(content: Content, start: int) -> Part:
    if not (header := _MPEG.sync.match(content, start)):
        raise damaged()
    part, frames = _cut(content, start, start, _MPEG)
    count = _COUNT.match(content, start)
    # The count may take in frames that follow at another rate.
    goes_on = run_at(content, part.end) and not _COUNT.match(content, part.end)
    if count and count[1][0] & 1 and not goes_on:
        _, (rate, samples, _) = _read_mpeg(header[0])
        stated = int.from_bytes(count[2])
        if part.gapless and stated > frames:
            raise damaged()
        if stated - frames > min(MOST_LOST * rate / samples, stated / 3):
            held, whole = (number * samples / rate for number in (frames - 1, stated))
            raise truncated(f": it holds {held:.2f} s of {whole:.2f} s")
    return part


def _cut(content: Content, start: int, position: int, framing: _Framing) -> tuple[Part, int]:
    """Return the whole frames of one kind from `position` on, and how many they are."""
    splice = Splice(content, start)
    _, kind = framing.frame(content, position)
    latest, frames = position, 0
    while frames < _MOST_FRAMES:
        size, its_kind = framing.frame(content, position)
        if frames and size and _COUNT.match(content, position):
            break
        if size and its_kind == kind and position + size <= len(content):
            latest, position, frames = position, position + size, frames + 1
            continue
        if position == len(content):
            break
        if frames > 1 and landmark_within(content, latest + 1, position):
            position, frames = latest, frames - 1
        if (found := _resume(content, position, framing, kind)) is None:
            break
        splice.replace(position, found)
        latest = position = found
    else:
        raise too_long()
    if not frames and position == start:
        raise truncated()
    return splice.part(position, framing.demuxer, gapless=bool(splice)), frames


def _resume(content: Content, position: int, framing: _Framing, kind: Hashable) -> int | None:
    for landmark in look_ahead(content, position, (framing.sync.pattern, *SYNCS)):
        if landmark.kind != "sought" or _COUNT.match(content, landmark.start):
            break
        if landmark.start > position and framing.is_run(
            content, landmark.start, framing.later_run, kind
        ):
            return landmark.start
        if run_at(content, landmark.start):  # It is of another kind, so it is another part.
            break
    return None
