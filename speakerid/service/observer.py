"""Seeing that each request ends in an answer, a line in the log and a count."""

import asyncio
import logging
import time
from http import HTTPMethod

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from speakerid.service.errors import refusal
from speakerid.service.logs import log_request
from speakerid.service.metrics import Metrics
from speakerid.service.visits import Visit

_OTHER = "other"
_STOPPING = "the server stopped before it could answer; a change may or may not have been made"


class Observer:
    """The outermost middleware. It answers for the errors that the others raise."""

    def __init__(self, app: ASGIApp, *, metrics: Metrics, paths: frozenset[str]) -> None:
        self._app, self._metrics, self._paths = app, metrics, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        visit, started = Visit.begin(scope, paths=self._paths), time.perf_counter()
        bug: Exception | None = None
        is_answered = False

        # Before the answer leaves, so that whoever has it finds it counted.
        async def record_and_send(message: Message) -> None:
            nonlocal is_answered
            if "status" in message:
                is_answered, seconds = True, time.perf_counter() - started
                self._record(visit, scope.get("method", ""), message["status"], seconds, bug)
            await send(message)

        try:
            await self._app(scope, receive, record_and_send)
        except (Exception, asyncio.CancelledError) as error:
            if is_answered:
                raise
            # A request is cancelled when the server's time to stop has run out.
            cause = error if isinstance(error, Exception) else HTTPException(503, _STOPPING)
            bug = None if isinstance(cause, HTTPException) else cause
            await refusal(cause)(scope, receive, record_and_send)

    def _record(
        self, visit: Visit, method: str, status: int, seconds: float, bug: Exception | None
    ) -> None:
        method, route = method if method in HTTPMethod.__members__ else _OTHER, visit.path or _OTHER
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(method, route).observe(seconds)
        if visit.decision:
            self._metrics.decisions.labels(route, visit.decision).inc()
        fields: dict[str, object] = {
            "client": visit.address and str(visit.address),
            "role": visit.role,
            "method": method,
            "route": route,
            "status": status,
            "ms": round(1000 * seconds, 1),
            "decision": visit.decision,
            "fault": visit.fault,
        }
        log_request(fields, level=logging.ERROR if status >= 500 else logging.INFO, error=bug)
