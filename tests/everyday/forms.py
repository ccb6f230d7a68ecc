"""The forms in which one take may arrive, and sounds that are not speech."""

import struct

import numpy as np
import soxr

from tests.audio.encoding import RATE, SPEECH, Pipe, with_ffmpeg, with_libsndfile


def at(rate, samples=SPEECH):
    return soxr.resample(samples, RATE, rate), rate


def room(seconds, level=6e-4):
    hiss = np.random.default_rng(0).standard_normal(int(seconds * RATE) + 1)
    return level * (hiss[1:] + 0.8 * hiss[:-1])


def click():
    samples = room(0.6)
    samples[4000:4040] += 0.9 * np.hanning(40) * np.sin(np.arange(40))
    return samples


def hum():
    time = np.arange(2 * RATE) / RATE
    return room(2) + sum(0.2 / n * np.sin(2 * np.pi * 60 * n * time) for n in (1, 2, 3, 5, 7))


def piped_wav(samples, size):
    content, size = with_libsndfile(samples), struct.pack("<I", size)
    return content[:4] + size + content[8:40] + size + content[44:]


def kay_nsp(samples):
    pcm = (samples * 32767).astype("<i2").tobytes()
    header = struct.pack("<20sIIhh", b"Jan 01 00:00:00 2020", RATE, len(samples), 32767, -1)
    body = b"HEDR" + struct.pack("<I", 32) + header + b"SDA_" + struct.pack("<I", len(pcm)) + pcm
    return b"FORMDS16" + struct.pack("<I", len(body)) + body


FORMS = {
    "44.1 kHz": lambda x: at(44100, x),
    "48 kHz stereo": lambda x: at(48000, np.column_stack([x, x])),
    "24-bit": lambda x: with_libsndfile(x, subtype="PCM_24"),
    "FLAC": lambda x: with_libsndfile(x, container="FLAC"),
    "MP3": lambda x: with_libsndfile(*at(44100, x), container="MP3"),
    "Ogg": lambda x: with_libsndfile(*at(44100, x), container="OGG"),
    "m4a": lambda x: with_ffmpeg("ipod", "aac", samples=x),
    "WebM": lambda x: with_ffmpeg("webm", "libopus", samples=x, buffer=Pipe()),
    "SPHERE": lambda x: with_libsndfile(x, container="NIST"),
    "Kay": kay_nsp,
    "piped, size 0": lambda x: piped_wav(x, 0),
    "piped, size unknown": lambda x: piped_wav(x, 0xFFFFFFFF),
    "silent channel": lambda x: (np.column_stack([0 * x, x]), RATE),
    "opposite phase": lambda x: (np.column_stack([x, -x]), RATE),
    "quieter": lambda x: (x / 10, RATE),
    "offset": lambda x: with_libsndfile(x + 0.2, subtype="FLOAT"),
    "silence around": lambda x: (np.pad(x, RATE), RATE),
    "noise before": lambda x: (np.r_[room(5), x], RATE),
    "noise after": lambda x: (np.r_[x, room(5)], RATE),
    "click before": lambda x: (np.r_[click(), x], RATE),
    "click after": lambda x: (np.r_[x, click()], RATE),
}
