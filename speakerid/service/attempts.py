"""Counting failures, so that neither a token nor a voice can be guessed by trying."""

import ipaddress
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.types import Scope


class Attempts:
    """Allows each key `limit` failures within `seconds`. Threads may share one."""

    def __init__(
        self, what: str, *, limit: int, seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._what, self._limit, self._seconds, self._clock = what, limit, seconds, clock
        self._lock = threading.Lock()
        # The times of each key's latest failures; the key that failed longest ago is first.
        self._failures: OrderedDict[str, list[float]] = OrderedDict()

    def check(self, key: str) -> None:
        """Raise 429 if the key has used up its failures."""
        with self._lock:
            times = self._failures.get(key, [])
            wait = times[0] + self._seconds - self._clock() if len(times) == self._limit else 0
        if wait > 0:
            seconds = str(math.ceil(wait))
            message = f"too many {self._what}; try again in {seconds} s"
            raise HTTPException(429, message, {"Retry-After": seconds})

    def fail(self, key: str) -> None:
        """Count one failure."""
        with self._lock:
            now = self._clock()
            self._failures[key] = [*self._failures.pop(key, []), now][-self._limit :]
            while next(iter(self._failures.values()))[-1] < now - self._seconds:
                self._failures.popitem(last=False)

    def forgive(self, key: str) -> None:
        """Forget the key's failures."""
        with self._lock:
            self._failures.pop(key, None)


def client_key(scope: Scope) -> str:
    """Name the client so that the many addresses of one machine count as one."""
    host = (scope.get("client") or ("",))[0]
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback:
        return "loopback"
    return address.packed[:8].hex()  # All of an IPv4 address; the network of an IPv6 one.
