"""The `wyoming` command."""

import asyncio
import ipaddress
from pathlib import Path

import click

from speakerid.cli.arguments import bank_argument, embedder_option, open_bank
from speakerid.cli.listen import false_accept_rate_option
from speakerid.cli.sockets import listening_socket
from speakerid.errors import MissingExtraError


@click.command()
@bank_argument
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=10400,
    show_default=True,
    help="0 takes any free port.",
)
@false_accept_rate_option
@embedder_option
def wyoming(
    bank_path: Path, embedder: str | None, host: str, port: int, false_accept_rate: float
) -> None:
    """Offer BANK to Home Assistant as a wake word, over the Wyoming protocol."""
    try:
        from speakerid.wake_service import serve
    except ModuleNotFoundError as error:
        raise MissingExtraError.for_extra("listen", f"this service needs {error.name}") from None

    with open_bank(bank_path, embedder) as bank:
        bank.load_embedder()
        bank.listen(false_accept_rate=false_accept_rate)  # Refuse now what every client would be.
        with listening_socket(host, port) as listening:
            address, port, *_ = listening.getsockname()
            if not ipaddress.ip_address(address).is_loopback:
                click.echo(
                    "Warning: Wyoming has no tokens, so anyone who can reach this port can try "
                    "voices, and learn whose they are.",
                    err=True,
                )
            click.echo(f"Listening on tcp://{f'[{address}]' if ':' in address else address}:{port}")
            asyncio.run(serve(bank, listening, false_accept_rate=false_accept_rate))
