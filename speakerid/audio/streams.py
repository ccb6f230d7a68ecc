"""Audio that is read as it comes: a microphone, a pipe, or a file of any length."""

import io
import logging
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import soundfile

from speakerid.audio.chunks import Samples
from speakerid.audio.containers import has_header
from speakerid.audio.limits import check_size
from speakerid.audio.raw import ENCODINGS, RawAudio
from speakerid.errors import AudioError, MissingExtraError

_CHUNK_SECONDS = 0.04
_FILE_CHUNK_SECONDS = 1
_WAV_SUBTYPES = {1: "PCM_U8", 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}


class Stream(NamedTuple):
    """Mono samples, a chunk at a time."""

    rate: int
    chunks: Iterator[Samples]


@contextmanager
def microphone(device: str | None = None) -> Iterator[Stream]:
    """Record from the default input, or from one given by its number or part of its name."""
    try:
        import sounddevice
    except ModuleNotFoundError:
        raise MissingExtraError.for_extra("listen", "the microphone needs sounddevice") from None
    except OSError:
        raise AudioError(
            "the microphone needs PortAudio; on Debian, run apt install libportaudio2"
        ) from None

    def chunks() -> Iterator[Samples]:
        while True:
            samples, overflowed = source.read(int(source.samplerate * _CHUNK_SECONDS))
            if overflowed:
                logging.getLogger("speakerid").warning("Some of the microphone's audio was lost.")
            yield samples[:, 0]

    try:
        chosen = int(device) if device and device.isdecimal() else device
        try:
            # At the device's own rate, since cheap ones offer no other.
            source = sounddevice.InputStream(device=chosen, channels=1, dtype="float32")
        except ValueError as error:
            raise sounddevice.PortAudioError(error) from None
        with source:
            yield Stream(round(source.samplerate), chunks())
    except sounddevice.PortAudioError as error:
        raise AudioError(
            f"the microphone cannot be used ({error}); python -m sounddevice lists the devices"
        ) from None


def piped(pipe: io.BufferedReader, raw: RawAudio) -> Stream:
    """Read a WAV, as recorders write one to a pipe, or else samples that are coded as `raw` is."""
    rate, channels, (subtype, endian, width) = raw.rate, raw.channels, ENCODINGS[raw.encoding]
    if (start := pipe.peek()).startswith(b"RIFF"):
        try:
            # Only the header: its sizes are guesses, so the samples are read to the pipe's end.
            with wave.open(pipe) as header:
                channels, width, rate, *_ = header.getparams()
            subtype, endian = _WAV_SUBTYPES[width], "LITTLE"
        except (wave.Error, EOFError, KeyError) as error:
            raise AudioError(f"a piped WAV must hold plain integer samples ({error})") from None
    elif has_header(start):
        raise AudioError("only WAV or raw samples can be piped; give this file by its name")
    check_size(frames=0, rate=rate, channels=channels)

    def chunks() -> Iterator[Samples]:
        frame = width * channels
        while content := pipe.read1(frame * rate * _FILE_CHUNK_SECONDS):
            content += pipe.read(-len(content) % frame)
            with soundfile.SoundFile(
                io.BytesIO(content), "r", rate, channels, subtype, endian, "RAW"
            ) as sound:
                yield sound.read(dtype="float32", always_2d=True).mean(axis=1)

    return Stream(rate, chunks())


def from_sound_file(sound: soundfile.SoundFile) -> Stream:
    """Read an open file, with its channels averaged."""
    blocks = sound.blocks(sound.samplerate * _FILE_CHUNK_SECONDS, dtype="float32", always_2d=True)
    return Stream(sound.samplerate, (np.mean(block, axis=1) for block in blocks))
