"""The cap on open streams, which holds across workers."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.exceptions import HTTPException

from speakerid.service.ledger import Ledger

# A slot is leased and renewed, so that those of a worker that is killed come free.
_LEASE_SECONDS = 30


class Slots:
    """Room for `count` streams."""

    def __init__(self, ledger: Ledger, count: int) -> None:
        self._ledger, self._count = ledger, count

    @property
    def taken(self) -> int:
        """How many streams are open."""
        return self._ledger.leases()

    @asynccontextmanager
    async def hold(self) -> AsyncIterator[None]:
        """Take a slot, or raise 503."""
        key = secrets.token_bytes(16)
        with self._ledger.exclusive():
            if self.taken >= self._count:
                raise HTTPException(503, f"the server is at its limit of {self._count} streams")
            self._ledger.lease(key, _LEASE_SECONDS)
        renewal = asyncio.create_task(self._renew(key))
        try:
            yield
        finally:
            renewal.cancel()
            self._ledger.lease(key, 0)

    async def _renew(self, key: bytes) -> None:
        while True:
            await asyncio.sleep(_LEASE_SECONDS / 3)
            self._ledger.lease(key, _LEASE_SECONDS)
