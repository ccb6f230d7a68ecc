"""From an uploaded file to a recording that the bank can read."""

import io
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Form, HTTPException, UploadFile

from speakerid.audio import RawAudio, Recording
from speakerid.audio.raw import ENCODINGS


class _NamedBytes(io.BytesIO):
    name: str


def _named(upload: UploadFile) -> _NamedBytes:
    """Return the upload under the name that its sender knows, for messages alone."""
    recording = _NamedBytes(upload.file.read())
    recording.name = upload.filename or ""
    return recording


async def _reader(
    encoding: Annotated[
        str | None, Form(description=f"Of headerless audio: {', '.join(ENCODINGS)}")
    ] = None,
    rate: Annotated[int | None, Form(description="Of headerless audio, in Hz")] = None,
    channels: Annotated[int | None, Form(description="Of headerless audio; 1 if not given")] = None,
) -> Callable[[UploadFile], Recording]:
    if encoding is None and rate is None and channels is None:
        return _named
    if encoding is None or rate is None:
        raise HTTPException(422, "for headerless audio, give both encoding and rate")
    count = 1 if channels is None else channels
    return lambda upload: RawAudio(_named(upload), encoding, rate, channels=count)


Reader = Annotated[Callable[[UploadFile], Recording], Depends(_reader)]
"""As a route's parameter, it adds the fields that describe headerless audio."""
