"""Bounds on an upload's size and slowness, and on the memory that all of them take."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from speakerid.service.patience import Patience

_MB = 2**20


class UploadLimits:
    """Middleware that counts a body as it arrives, so that a stated size alone holds no memory."""

    def __init__(self, app: ASGIApp, *, max_mb: int, memory_mb: int, timeout: float) -> None:
        self._app, self._max_mb, self._timeout = app, max_mb, timeout
        self._free = memory_mb * _MB

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        self._check_size(int(Headers(scope=scope).get("content-length", 0)))
        held, patience = 0, Patience(self._timeout)

        async def receive_within_limits() -> Message:
            nonlocal held
            if not (message := await patience.wait_for(receive)):
                cause = f"the upload stalled or crawled for {self._timeout:g} s"
                raise HTTPException(408, cause, {"Connection": "close"})
            size = len(message.get("body", b""))
            self._check_size(held + size)  # A chunked upload does not state its size.
            self._take(size)
            held += size
            return message

        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._free += held

    def _check_size(self, size: int) -> None:
        if size > self._max_mb * _MB:
            raise HTTPException(413, f"the upload is over the limit of {self._max_mb} MB")

    def _take(self, size: int) -> None:
        if size > self._free:
            cause = "the server is busy with other uploads; try again in 1 s"
            raise HTTPException(503, cause, {"Retry-After": "1"})
        self._free -= size
