"""The `serve` command."""

import ipaddress
import secrets
import socket
from pathlib import Path

import click

from speakerid.cli.arguments import bank_argument
from speakerid.cli.output import json_option, print_json, safe
from speakerid.errors import MissingExtraError, SettingsError


@click.command()
@bank_argument
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free port.",
)
@click.option(
    "--token",
    envvar="SPEAKERID_TOKEN",
    show_envvar=True,
    help="What clients must send. If none is set, one is made and printed.",
)
@click.option(
    "--max-upload",
    metavar="MB",
    type=click.IntRange(1),
    default=32,
    show_default=True,
    help="The largest request.",
)
@click.option(
    "--limit-rejections/--no-limit-rejections",
    default=True,
    show_default=True,
    help="Make a client wait after a run of rejected voices. Turn it off to score a test set.",
)
@json_option
def serve(
    bank_path: Path,
    host: str,
    port: int,
    token: str | None,
    max_upload: int,
    limit_rejections: bool,
    as_json: bool,
) -> None:
    """Serve BANK over HTTP, with a page to record from. BANK is made if it is missing."""
    try:
        import python_multipart  # noqa: F401  (FastAPI would ask for it with a traceback)
        import uvicorn

        from speakerid.service.app import check_token, create_app
    except ModuleNotFoundError as error:
        raise MissingExtraError.for_extra("serve", f"the service needs {error.name}") from None
    from speakerid.bank import SpeakerBank

    made_token = None if token else secrets.token_hex(20)
    token = token or made_token or ""
    check_token(token)
    with _listen(host, port) as listener:
        if not bank_path.exists():
            click.echo(f"Making a new bank, {safe(bank_path)}", err=True)
        with SpeakerBank(bank_path) as bank:
            app = create_app(
                bank,
                token=token,
                max_upload_mb=max_upload,
                limit_rejections=limit_rejections,
            )
            _announce(listener, made_token, as_json=as_json)
            # With proxy headers, a local client could claim a new address for each guess.
            config = uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none")
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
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


def _announce(listener: socket.socket, made_token: str | None, *, as_json: bool) -> None:
    host, port, *_ = listener.getsockname()
    if not ipaddress.ip_address(host).is_loopback:
        click.echo("This is plain HTTP on a network: put an HTTPS proxy in front of it.", err=True)
    url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    if as_json:
        print_json({"url": url, "token": made_token})
    elif made_token:
        click.echo(f"Open {url}#token={made_token}\nToken: {made_token}")
    else:
        click.echo(f"Open {url}")
    click.echo("Press Ctrl-C to stop.", err=True)
