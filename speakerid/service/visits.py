"""What the layers of the service learn about one request."""

import ipaddress
from dataclasses import dataclass

from starlette.types import Scope

from speakerid.service.tokens import Role

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@dataclass
class Visit:
    """One request. Nothing here is text that its sender chose, so all of it may be logged."""

    path: str | None
    """None unless it is one of the service's own."""
    address: Address | None
    role: Role | None = None
    decision: str | None = None
    """Of the last voice that was judged: "accepted", or the bank's reason."""

    @classmethod
    def begin(cls, scope: Scope, *, paths: frozenset[str]) -> "Visit":
        """Start the record that `of` finds."""
        # The path includes the prefix under which a proxy or another application mounts this one.
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        visit = scope[__name__] = cls(path if path in paths else None, _address(scope))
        return visit

    @staticmethod
    def of(scope: Scope) -> "Visit":
        """Return a request's record."""
        return scope[__name__]

    @property
    def client(self) -> str:
        """A key under which the many addresses of one machine count as one."""
        if self.address is None or self.address.is_loopback:
            return "local"
        return self.address.packed[:8].hex()  # All of an IPv4 address; the network of an IPv6 one.


def _address(scope: Scope) -> Address | None:
    host = (scope.get("client") or ("",))[0]
    try:
        address = ipaddress.ip_address(host.partition("%")[0])  # A zone may be any text.
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
