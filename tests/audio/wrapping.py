"""What taggers, recorders and transfers put around audio."""

import struct

import numpy as np

from tests.audio.encoding import with_libsndfile

BEEP = with_libsndfile(np.sin(np.arange(4000)) / 2)
"""A tag may hold a recording of its own, which is not to be played."""


def id3v2(rng):
    body = rng.bytes(rng.integers(3000)) + BEEP * int(rng.integers(2))
    frame = b"GEOB" + struct.pack(">I", len(body)) + b"\0\0" + body + bytes(int(rng.integers(99)))
    return b"ID3\3\0\0" + bytes(len(frame) >> shift & 0x7F for shift in (21, 14, 7, 0)) + frame


def id3v1(rng):
    year = [b"2024", bytes(4)][rng.integers(2)]
    return b"TAG" + struct.pack("30s30s30s4s30sB", b"Take", b"Ana", b"", year, b"", 255)


def ape(rng):
    value = rng.bytes(rng.integers(2000)) + BEEP * int(rng.integers(2))
    item = struct.pack("<II", len(value), 2) + b"Cover Art (Front)\0" + value
    header, footer = (
        b"APETAGEX" + struct.pack("<IIII8x", 2000, len(item) + 32, 1, flags)
        for flags in (0xA0000000, 0x80000000)
    )
    return header + item + footer


def zeros(rng):
    return bytes(int(rng.integers(1, 9000)))


def noise(rng):
    return rng.bytes(rng.integers(1, 9000))


def text(rng):
    return b"\r\n--boundary\r\nContent-Type: audio/basic\r\n\r\n" * int(rng.integers(1, 99))


TAGS = (id3v2, id3v1, ape)
STRAY_BYTES = (zeros, noise, text)
