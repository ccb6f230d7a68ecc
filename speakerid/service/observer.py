"""Seeing that each request ends in an answer, a line in the log and a count."""

import asyncio
import logging
import time
import traceback
from contextlib import suppress
from http import HTTPMethod

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from speakerid.service.errors import refusal
from speakerid.service.logs import log_request
from speakerid.service.metrics import Metrics
from speakerid.service.visits import Visit

_OTHER = "other"
_STOPPING = "the server stopped before it could answer; a change may or may not have been made"
_STREAMED = 101
_OWN_CLOSE_CODES = 4000


class Observer:
    """The outermost middleware. It answers for the errors that the others raise."""

    def __init__(self, app: ASGIApp, *, metrics: Metrics, paths: frozenset[str]) -> None:
        self._app, self._metrics, self._paths = app, metrics, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        visit, started = Visit.begin(scope, paths=self._paths), time.perf_counter()
        is_answered = is_stream = False

        def record(status: int, error: Exception | None = None) -> None:
            seconds, method = time.perf_counter() - started, scope.get("method", "GET")
            method = method if method in HTTPMethod.__members__ else _OTHER
            self._count(visit, method, status, None if is_stream else seconds)
            _log(visit, method, status, seconds, error)

        # Before the answer leaves, so that whoever has it finds it counted.
        async def record_and_send(message: Message) -> None:
            nonlocal is_answered, is_stream
            is_stream = is_stream or message["type"] == "websocket.accept"
            if "status" in message:
                is_answered = True
                record(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, record_and_send)
        except (Exception, asyncio.CancelledError) as error:
            if is_answered:
                raise
            # A request is cancelled when the server's time to stop has run out.
            cause = error if isinstance(error, Exception) else HTTPException(503, _STOPPING)
            answer = refusal(cause)
            record(answer.status_code, cause)
            # Or the upload would stay in memory, uncounted, until the next garbage collection.
            traceback.clear_frames(error.__traceback__)
            await (_end_stream(answer, send) if is_stream else answer(scope, receive, send))
        else:
            if not is_answered:
                record(_STREAMED if is_stream else 403)

    def _count(self, visit: Visit, method: str, status: int, seconds: float | None) -> None:
        route = visit.path or _OTHER
        self._metrics.requests.labels(method, route, status).inc()
        if seconds is not None:
            self._metrics.seconds.labels(method, route).observe(seconds)


def _log(visit: Visit, method: str, status: int, seconds: float, error: Exception | None) -> None:
    fields: dict[str, object] = {
        "client": visit.address and str(visit.address),
        "role": visit.role,
        "method": method,
        "route": visit.path or _OTHER,
        "status": status,
        "ms": round(1000 * seconds, 1),
        "decision": visit.decision,
        "fault": str(error.__cause__ or error) if error and status == 503 else None,
    }
    level = logging.ERROR if status >= 500 else logging.INFO
    log_request(fields, level=level, error=error if status == 500 else None)


async def _end_stream(answer: Response, send: Send) -> None:
    with suppress(OSError):  # The client may have gone.
        await send({"type": "websocket.send", "text": bytes(answer.body).decode()})
        await send({"type": "websocket.close", "code": _OWN_CLOSE_CODES + answer.status_code})
