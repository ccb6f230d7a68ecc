"""Headerless files, as telephone systems save them. Only the user can say how they are coded."""

import os
import re
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import BinaryIO

from speakerid.errors import SettingsError

ENCODINGS = {
    "mulaw": ("ULAW", "FILE", 1),
    "alaw": ("ALAW", "FILE", 1),
    "s16le": ("PCM_16", "LITTLE", 2),
    "s16be": ("PCM_16", "BIG", 2),
}
"""FFmpeg's name for each, then libsndfile's subtype and byte order, and a sample's bytes."""

# As SoX, Asterisk and RTP write them. Both of the letters that look like mu fold to this one.
_OTHER_NAMES = {"ulaw": "mulaw", "\u03bclaw": "mulaw", "pcmu": "mulaw", "pcma": "alaw"}


@dataclass(frozen=True)
class RawAudio:
    """A recording that has no header. If it has one after all, the header is believed."""

    source: str | os.PathLike[str] | bytes | BinaryIO
    encoding: str
    """One of `ENCODINGS`."""
    rate: int
    """In Hz; 8,000 for most telephone systems."""
    _: KW_ONLY
    channels: int = 1
    """Interleaved."""

    def __post_init__(self) -> None:
        spelling = re.sub("[-_ ]", "", str(self.encoding).casefold())
        spelling = _OTHER_NAMES.get(spelling, spelling)
        if spelling not in ENCODINGS:
            raise SettingsError(
                f"encoding must be one of {', '.join(ENCODINGS)}; got {self.encoding!r}"
            )
        object.__setattr__(self, "encoding", spelling)
        for name, value in [("rate", self.rate), ("channels", self.channels)]:
            if not isinstance(value, Integral) or value < 1:
                raise SettingsError(f"{name} must be a whole number above 0; got {value!r}")
