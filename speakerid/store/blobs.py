"""Arrays as bytes, and the checksum that every stored value ends with."""

import functools
import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

_TYPES = {"BOOL": np.dtype(bool), "C64": np.dtype("<c8")} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in [("f", (2, 4, 8)), ("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8))]
    for size in sizes
}


class DamagedError(Exception):
    """What was read is not what was written."""


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Return arrays in the safetensors format. Equal arrays give equal bytes."""
    return safetensors.numpy.save(
        {name: np.asarray(array, order="C") for name, array in arrays.items()}
    )


def unpack(packed: bytes) -> dict[str, NDArray[Any]]:
    """Return the arrays that `pack` was given, as read-only views of the bytes.

    A probe in a large bank reads dozens of voiceprints, and the library's loader, which copies
    every array and parses every header, would take half of that time.
    """
    start = 8 + int.from_bytes(packed[:8], "little")
    try:
        return {
            name: np.ndarray(shape, dtype, packed, start + offset)
            for name, shape, dtype, offset in _layout(packed[8:start])
        }
    except (AttributeError, LookupError, TypeError, ValueError):
        raise DamagedError("it holds arrays that cannot be read") from None


@functools.lru_cache(1024)
def _layout(header: bytes) -> list[tuple[str, list[int], np.dtype[Any], int]]:
    return [
        (name, entry["shape"], _TYPES[entry["dtype"]], entry["data_offsets"][0])
        for name, entry in json.loads(header).items()
    ]


def seal(content: bytes, owner: str) -> bytes:
    """Append a checksum. It covers the owner's name, so that damage cannot swap two people."""
    return content + _checksum(content, owner)


def unseal(sealed: object, owner: object) -> bytes:
    """Check and strip the checksum."""
    if isinstance(sealed, bytes) and isinstance(owner, str):
        content = sealed[:-4]
        if sealed[-4:] == _checksum(content, owner):
            return content
    raise DamagedError(f"what it holds for {owner!r} fails its checksum")


def _checksum(content: bytes, owner: str) -> bytes:
    return zlib.crc32(content, zlib.crc32(owner.encode())).to_bytes(4, "little")
