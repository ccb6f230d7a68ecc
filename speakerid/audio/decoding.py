"""Decoding by content: libsndfile first, and FFmpeg for what that does not read."""

import io
import os
import re
from typing import BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from speakerid.audio.limits import check_size
from speakerid.audio.raw import ENCODINGS, RawAudio
from speakerid.errors import AudioError

# Not MP3, of which libsndfile reads only as much as it guesses there is from the first frame.
_FORMATS = {"WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "FLAC", "OGG"}
_UNKNOWN_FRAMES = 2**63 - 1

_TRUNCATED = "the file is truncated; copy or export it again"
_SIZE_MISMATCH = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")
_PLACEHOLDER_SIZE = 0x7F000000  # Programs that write to a pipe state this size or a larger one.
_HEADER_SLACK = 256  # Bytes. Some recorders count the header as data.


class MemoryFile(io.BytesIO):
    """Bytes for a decoder, which a damaged header may send to a place before the start."""

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        # An exception here would be printed by libsndfile's callback, not raised.
        return super().seek(max(offset, 0) if whence == os.SEEK_SET else offset, whence)


def decode(file: BinaryIO, raw: RawAudio | None) -> tuple[NDArray[np.float32], int]:
    """Return the samples, (channels, frames) at full scale ±1, and their rate in Hz.

    `file` is a MemoryFile, or was opened by descriptor: neither has a name to mislead a decoder.
    """
    # A descriptor keeps Python out of the read loop, where Ctrl-C would be swallowed.
    source = file if isinstance(file, MemoryFile) else os.dup(file.fileno())
    if raw:
        check_size(frames=0, rate=raw.rate, channels=raw.channels)
        subtype, endian = ENCODINGS[raw.encoding]
        with soundfile.SoundFile(
            source, "r", raw.rate, raw.channels, subtype, endian, "RAW"
        ) as sound:
            return _read_whole(sound), raw.rate
    try:
        sound = soundfile.SoundFile(source)
    except soundfile.LibsndfileError:
        pass
    else:
        with sound:
            # A file that was written to a pipe does not know its length. FFmpeg reads to its end.
            if sound.format in _FORMATS and 0 < sound.frames < _UNKNOWN_FRAMES:
                if _reports_truncation(sound.extra_info):
                    raise AudioError(_TRUNCATED)
                if not sound.subtype.startswith("MPEG"):  # A WAV may hold MP3.
                    return _read_whole(sound), sound.samplerate

    from speakerid.audio import ffmpeg  # Slow to import, and most files do not need it.

    file.seek(0)
    return ffmpeg.read_whole(file)


def _read_whole(sound: soundfile.SoundFile) -> NDArray[np.float32]:
    check_size(frames=sound.frames, rate=sound.samplerate, channels=sound.channels)
    # NumPy converts 16-bit samples five times as fast as libsndfile does.
    is_16_bit = sound.subtype == "PCM_16"
    try:
        samples = sound.read(sound.frames, "int16" if is_16_bit else "float32", always_2d=True)
    except soundfile.LibsndfileError:
        raise AudioError("the file is truncated or damaged") from None
    if len(samples) < sound.frames:
        raise AudioError(_TRUNCATED)
    return np.multiply(samples.T, np.float32(2**-15), order="C") if is_16_bit else samples.T


def _reports_truncation(log: str) -> bool:
    """libsndfile reads what there is of a truncated file, and says so only in its log."""
    half_an_ogg_page = "Junk after the last page" in log
    return half_an_ogg_page or any(
        int(found) + _HEADER_SLACK < int(stated) < _PLACEHOLDER_SIZE
        for stated, found in _SIZE_MISMATCH.findall(log)
    )
