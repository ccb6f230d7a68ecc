"""Threads for the bank's work, which blocks."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter
from anyio.to_thread import run_sync

Result = TypeVar("Result")


class Lane:
    """A few threads for one kind of work, so that a queue of it holds up no other kind."""

    def __init__(self, *, threads: int) -> None:
        self._limiter = CapacityLimiter(threads)

    async def run(self, work: Callable[[], Result]) -> Result:
        """A server that is stopping does not wait for the work: changes are all-or-nothing."""
        return await run_sync(work, limiter=self._limiter, abandon_on_cancel=True)
