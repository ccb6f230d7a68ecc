"""What a container's reader finds."""

import mmap
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from speakerid.audio.limits import MAX_SECONDS
from speakerid.errors import AudioError

Content: TypeAlias = bytes | mmap.mmap
"""All of a file."""

MOST_LOST = 0.15
"""Seconds. A packet or two may be lost where a stream was spliced."""

MAX_PARTS = 10_000
"""Files in a file, and stretches of stray bytes in a part."""

MAX_ELEMENTS = 500_000
"""Chunks, pages or frames in one part. Ten minutes in the shortest packets are 240,000."""


@dataclass(frozen=True)
class Part:
    """One tidy file within a file."""

    content: memoryview
    end: int
    """Where to go on looking in the outer file."""
    demuxer: str | None
    """FFmpeg's name for the container, or None if FFmpeg has to guess."""
    libsndfile: bool = False
    """Whether the header accounts for all of the audio, since libsndfile reads no further."""
    pcm16: tuple[int, int] | None = None
    """The rate and the channels, if `content` is nothing but little-endian 16-bit samples."""
    vouched: float = 1.0
    """The share of the audio that the header knows of. The rest may end in stray bytes."""
    gapless: bool = False
    """Whether a gap in its timeline is lost audio, as where stray bytes were, and not a pause."""
    least_seconds: float = 0.0
    """How long it must be, by a count of its samples or as a file that ends abruptly."""
    padded_from: int = 0
    """The frame at which the encoder's padding is said to start, or 0."""

    @classmethod
    def of(cls, content: Content, start: int, end: int, demuxer: str | None, **facts: Any) -> Self:
        """Return a stretch of a file as it stands."""
        return cls(memoryview(content)[start:end], end, demuxer, **facts)


class Splice:
    """A stretch of a file from which stray bytes are cut out. Copies nothing if there are none."""

    def __init__(self, content: Content, start: int) -> None:
        self._view = memoryview(content)
        self._pieces: list[bytes | memoryview] = []
        self._start, self._strays = start, 0

    def __bool__(self) -> bool:
        """Say whether anything has been replaced."""
        return bool(self._pieces)

    def replace(self, start: int, end: int, replacement: bytes = b"") -> None:
        """Put other bytes, or none, in the place of some. Calls go from start to end."""
        self._strays += not replacement
        if self._strays > MAX_PARTS:
            raise damaged()
        self._pieces += self._view[self._start : start], replacement
        self._start = end

    def part(self, end: int, demuxer: str, **facts: Any) -> Part:
        """Return what is left up to `end`."""
        last = self._view[self._start : end]
        content = memoryview(b"".join([*self._pieces, last])) if self._pieces else last
        return Part(content, end, demuxer, **facts)


def truncated(detail: str = "") -> AudioError:
    return AudioError(f"the file is truncated{detail}; copy or export it again")


def damaged() -> AudioError:
    return AudioError("the file is truncated or damaged; copy or export it again")


def too_many_elements() -> AudioError:
    return AudioError(
        f"it is longer than the limit of {MAX_SECONDS // 60} minutes, "
        f"or has more than the limit of {MAX_ELEMENTS:,} packets"
    )
