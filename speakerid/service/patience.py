"""How long a client that sends too little is waited for."""

import time

import anyio
from starlette.types import Message, Receive

_SLOWEST_RATE = 2000  # bytes a second


class Patience:
    """Waiting uses it up and bytes restore it, so a trickle runs it out as a stall does."""

    def __init__(self, seconds: float) -> None:
        self._most = self._left = seconds

    async def wait_for(self, receive: Receive) -> Message | None:
        """Return the next message of a body or a stream, or None if patience runs out first."""
        asked = time.monotonic()
        with anyio.move_on_after(self._left):
            message = await receive()
            size = len(message.get("body") or message.get("bytes") or b"")
            earned = size / _SLOWEST_RATE - (time.monotonic() - asked)
            self._left = min(self._left + earned, self._most)
            return message
        return None
