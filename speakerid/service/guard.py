"""What a request must pass before its body is read."""

import hmac
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from speakerid.service.attempts import Attempts, client_key
from speakerid.service.errors import refusal

WRONG_TOKENS_A_MINUTE = 10


class Guard:
    """Middleware that asks for the token on every path that is not public, and caps uploads."""

    def __init__(
        self, app: ASGIApp, *, token: str, max_upload_mb: int, public: Collection[str]
    ) -> None:
        self._app, self._token, self._public = app, token.encode(), public
        self._max_upload_mb = max_upload_mb
        self._attempts = Attempts("wrong tokens", limit=WRONG_TOKENS_A_MINUTE, seconds=60)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        # A chunked upload does not state its size.
        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received)
            return message

        if scope["type"] == "http" and not self._is_public(scope):
            headers = Headers(scope=scope)
            try:
                self._check_token(headers.get("authorization"), client_key(scope))
                self._check_size(int(headers.get("content-length", 0)))
            except HTTPException as error:
                await refusal(error)(scope, receive, send)
                return
        await self._app(scope, receive_within_limit, send)

    def _is_public(self, scope: Scope) -> bool:
        # The path includes the prefix under which a proxy or another application mounts this one.
        return scope["path"].removeprefix(scope.get("root_path", "")) in self._public

    def _check_token(self, authorization: str | None, client: str) -> None:
        challenge = {"WWW-Authenticate": "Bearer"}
        scheme, _, token = (authorization or "").strip().partition(" ")
        # This is no guess. If it counted, any web page could lock the user out of their own server.
        if not token and scheme.lower() in ("", "bearer"):
            remedy = "send the header 'Authorization: Bearer TOKEN'"
            raise HTTPException(401, f"the token is missing; {remedy}", challenge)
        # The right token waits too, or the answer would still tell right from wrong.
        self._attempts.check(client)
        matches = hmac.compare_digest(token.strip().encode("latin-1"), self._token)
        if scheme.lower() != "bearer" or not matches:
            self._attempts.fail(client)
            raise HTTPException(401, "the token is wrong", challenge)

    def _check_size(self, size: int) -> None:
        if size > self._max_upload_mb * 2**20:
            raise HTTPException(413, f"the upload is over the limit of {self._max_upload_mb} MB")
