"""Checking a request's token before its body is read."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from speakerid.service.ledger import Account, Ledger
from speakerid.service.tokens import Role, Tokens
from speakerid.service.visits import Visit

SUBPROTOCOL = "speakerid"
"""What the service agrees to, beside the subprotocol that carries a browser's token."""
_TOKEN_PREFIX = "bearer."
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_POWERS = {Role.RECOGNISE: "recognise voices", Role.METRICS: "read the metrics"}


class Guard:
    """Middleware that keeps every path for the full token, except those that it is told of."""

    def __init__(
        self,
        app: ASGIApp,
        *,
        tokens: Tokens,
        ledger: Ledger,
        public: Collection[str],
        granted: Mapping[Role, Collection[str]],
    ) -> None:
        self._app, self._tokens, self._ledger = app, tokens, ledger
        self._public, self._granted = public, granted

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and (visit := Visit.of(scope)).path not in self._public:
            role = visit.role = self._role(_authorization(scope), visit)
            if role is not Role.FULL and visit.path not in self._granted[role]:
                raise HTTPException(403, f"this token can only {_POWERS[role]}")
        await self._app(scope, receive, send)

    def _role(self, authorization: str, visit: Visit) -> Role:
        scheme, _, token = authorization.strip().partition(" ")
        if not token and scheme.lower() in ("", "bearer"):
            remedy = "send the header 'Authorization: Bearer TOKEN'"
            raise HTTPException(401, f"the token is missing; {remedy}", _CHALLENGE)
        role = self._tokens.role_of(token.strip().encode("latin-1"))
        if role and scheme.lower() == "bearer":
            return role
        # Only wrong tokens wait: one stale client must not lock out all who share its address.
        account = Account("wrong tokens", visit.client, limit=10, seconds=60)
        with self._ledger.exclusive():
            self._ledger.check(account)
            self._ledger.charge(account)
        raise HTTPException(401, "the token is wrong", _CHALLENGE)


def _authorization(scope: Scope) -> str:
    """A browser can set no header on a WebSocket, and proxies log URLs, so it has another way."""
    for offer in scope.get("subprotocols", ()):
        if offer.startswith(_TOKEN_PREFIX):
            with suppress(ValueError):
                return f"Bearer {bytes.fromhex(offer.removeprefix(_TOKEN_PREFIX)).decode('ascii')}"
    return Headers(scope=scope).get("authorization", "")
