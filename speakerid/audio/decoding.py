"""From a file's bytes to samples. Each part goes to the quickest decoder that reads it whole."""

import os

import numpy as np
from numpy.typing import NDArray

from speakerid.audio.containers import Content, Part, has_header, split
from speakerid.audio.joining import Channels, Joiner
from speakerid.audio.limits import check_size
from speakerid.audio.overruns import without_stray_bytes
from speakerid.audio.raw import ENCODINGS, RawAudio
from speakerid.audio.views import ViewFile
from speakerid.errors import AudioError


def decode(content: Content, raw: RawAudio | None, descriptor: int | None = None) -> Channels:
    """Return the samples, (channels, frames) at full scale ±1, and their rate in Hz.

    `descriptor` is that of the file that `content` came from, if there is one.
    """
    if raw and not has_header(content):
        return _read_raw(content, raw)
    joiner, is_audio = Joiner(), False
    for part in split(content, is_other_format=_is_other_format):
        is_audio = True
        is_all = len(part.content) == len(content) and part.content.obj is content
        for samples, rate in _read(part, joiner, descriptor if is_all else None):
            joiner.add(without_stray_bytes(samples, part.vouched), rate)
    if not is_audio:
        raise AudioError(
            "it is not audio in a known format; if it is headerless telephone audio, "
            f"state its encoding ({', '.join(ENCODINGS)}) and its rate"
        )
    return joiner.joined()


def _read(part: Part, joiner: Joiner, descriptor: int | None) -> list[Channels]:
    if not part.content:
        return []
    if part.pcm16:
        rate, channels = part.pcm16
        frames = len(part.content) // max(2 * channels, 1)
        joiner.check(frames=frames, rate=rate, channels=channels)
        samples = np.frombuffer(part.content, "<i2", frames * channels).reshape(frames, channels)
        return [(_from_16_bit(samples), rate)]
    if part.libsndfile and (whole := _read_with_libsndfile(part, joiner, descriptor)):
        return [whole]

    from speakerid.audio import ffmpeg  # Slow to import, and most files do not need it.

    return ffmpeg.read(part, joiner)


def _is_other_format(content: memoryview) -> bool:
    from speakerid.audio import ffmpeg

    return ffmpeg.recognises(content)


def _read_with_libsndfile(part: Part, joiner: Joiner, descriptor: int | None) -> Channels | None:
    """Return None if it fails, since FFmpeg knows more codecs and gets past a bad frame."""
    import soundfile

    # A descriptor keeps Python out of the read loop, where Ctrl-C would be swallowed.
    source = ViewFile(part.content) if descriptor is None else os.dup(descriptor)
    try:
        with soundfile.SoundFile(source) as sound:
            # A WAV may hold MP3, of which it reads only as much as the first frame suggests.
            if sound.subtype.startswith("MPEG") or not sound.frames:
                return None
            joiner.check(frames=sound.frames, rate=sound.samplerate, channels=sound.channels)
            is_16_bit = sound.subtype == "PCM_16"
            samples = sound.read(sound.frames, "int16" if is_16_bit else "float32", always_2d=True)
            if len(samples) < sound.frames:
                return None
            return (_from_16_bit(samples) if is_16_bit else samples.T), sound.samplerate
    except soundfile.LibsndfileError:
        return None


def _read_raw(content: Content, raw: RawAudio) -> Channels:
    import soundfile

    subtype, endian, width = ENCODINGS[raw.encoding]
    frames = len(content) // (width * raw.channels)
    check_size(frames=frames, rate=raw.rate, channels=raw.channels)
    if not frames:
        raise AudioError("it holds no samples")
    file = ViewFile(memoryview(content))
    with soundfile.SoundFile(file, "r", raw.rate, raw.channels, subtype, endian, "RAW") as sound:
        return _from_16_bit(sound.read(frames, "int16", always_2d=True)), raw.rate


def _from_16_bit(samples: NDArray[np.int16]) -> NDArray[np.float32]:
    """NumPy does this five times as fast as libsndfile."""
    channels = samples.T.astype(np.float32, "C")
    channels *= 2**-15
    return channels
