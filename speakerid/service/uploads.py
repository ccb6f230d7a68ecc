"""Bounds on an upload's size and slowness, and on the memory that all of them take."""

import time

import anyio
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MB = 2**20
_SLOWEST_RATE = 2000  # bytes a second


class UploadLimits:
    """Middleware that counts a body as it arrives, so that a stated size alone holds no memory."""

    def __init__(self, app: ASGIApp, *, max_mb: int, memory_mb: int, timeout: float) -> None:
        self._app, self._max_mb, self._timeout = app, max_mb, timeout
        self._free = memory_mb * _MB

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        self._check_size(int(Headers(scope=scope).get("content-length", 0)))
        held, patience = 0, self._timeout

        async def receive_within_limits() -> Message:
            nonlocal held, patience
            asked = time.monotonic()
            message = await self._receive_within(patience, receive)
            size = len(message.get("body", b""))
            # Waiting uses patience up and bytes restore it, so a trickle times out as a stall does.
            patience += size / _SLOWEST_RATE - (time.monotonic() - asked)
            patience = min(patience, self._timeout)
            self._check_size(held + size)  # A chunked upload does not state its size.
            self._take(size)
            held += size
            return message

        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._free += held

    async def _receive_within(self, seconds: float, receive: Receive) -> Message:
        with anyio.move_on_after(seconds):
            return await receive()
        cause = f"the upload stalled or crawled for {self._timeout:g} s"
        raise HTTPException(408, cause, {"Connection": "close"})

    def _check_size(self, size: int) -> None:
        if size > self._max_mb * _MB:
            raise HTTPException(413, f"the upload is over the limit of {self._max_mb} MB")

    def _take(self, size: int) -> None:
        if size > self._free:
            cause = "the server is busy with other uploads; try again in 1 s"
            raise HTTPException(503, cause, {"Retry-After": "1"})
        self._free -= size
