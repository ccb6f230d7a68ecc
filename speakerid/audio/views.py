"""Bytes as a file for a decoder, with no copy, and no name to mislead it."""

import io
import os
from typing import Any


class ViewFile(io.RawIOBase):
    def __init__(self, content: memoryview) -> None:
        self._content = content
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origin = (0, self._position, len(self._content))[whence]
        # A damaged header may point anywhere, and libsndfile's callback cannot raise an error.
        self._position = min(max(origin + offset, 0), 2**62)
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        block = self._content[self._position : self._position + len(buffer)]
        buffer[: len(block)] = block
        self._position += len(block)
        return len(block)
