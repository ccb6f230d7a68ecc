"""The socket on which a command serves."""

import socket

from speakerid.errors import SettingsError


def listening_socket(host: str, port: int) -> socket.socket:
    """Return a socket that listens, or raise SettingsError with the cause."""
    if not host:  # An unset shell variable must not open the bank to the network.
        raise SettingsError("--host is empty; give an address, such as 127.0.0.1")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        raise SettingsError(
            f"cannot listen on {host}, port {port}: {error}; choose another --host or --port"
        ) from None
    # Connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
