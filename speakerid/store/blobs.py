"""Arrays as bytes, and the checksum that every stored value ends with."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray


class DamagedError(Exception):
    """What was read is not what was written."""


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Return arrays in the safetensors format. Equal arrays give equal bytes."""
    return safetensors.numpy.save(
        {name: np.asarray(array, order="C") for name, array in arrays.items()}
    )


def unpack(packed: bytes) -> dict[str, NDArray[Any]]:
    """Return the arrays that `pack` was given, by name."""
    try:
        # The library's order changes from one call to the next.
        return dict(sorted(safetensors.numpy.load(packed).items()))
    except (safetensors.SafetensorError, KeyError):
        raise DamagedError("it holds arrays that cannot be read") from None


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
