"""The `serve` command."""

import ipaddress
import secrets
import socket
from pathlib import Path
from typing import Any

import click

from speakerid.cli.arguments import bank_argument, embedder_option
from speakerid.cli.output import json_option, print_json, progress
from speakerid.cli.sockets import listening_socket
from speakerid.errors import MissingExtraError, SettingsError
from speakerid.service.logs import LogFormat, log, start_logging
from speakerid.service.tokens import SAFE_LENGTH, Tokens

_GUESSABLE = (
    f"a token of under {SAFE_LENGTH} characters can be guessed over a network; "
    "make one with: openssl rand -hex 20"
)


def _networks(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
    try:
        return [str(ipaddress.ip_network(text, strict=False)) for text in given]
    except ValueError as error:
        raise click.BadParameter(f"{error}; give one such as 127.0.0.1 or 10.0.0.0/8") from None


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
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    help="Processes that answer. Give it one for each core.",
)
@click.option(
    "--token",
    envvar="SPEAKERID_TOKEN",
    show_envvar=True,
    help="The token that may do everything. If none is set, one is made and printed.",
)
@click.option(
    "--recognise-token",
    "recognise_tokens",
    metavar="TOKEN",
    multiple=True,
    envvar="SPEAKERID_RECOGNISE_TOKEN",
    show_envvar=True,
    help="A token that can only recognise voices, and sees no scores. May be repeated.",
)
@click.option(
    "--metrics-token",
    metavar="TOKEN",
    envvar="SPEAKERID_METRICS_TOKEN",
    show_envvar=True,
    help="A token that can only read /metrics.",
)
@click.option(
    "--trust-proxy",
    "proxies",
    metavar="ADDRESS",
    multiple=True,
    callback=_networks,
    help="Believe X-Forwarded-For from this address or network. May be repeated.",
)
@click.option(
    "--max-upload",
    "max_upload_mb",
    metavar="MB",
    type=click.IntRange(1),
    default=32,
    show_default=True,
    help="The largest request.",
)
@click.option(
    "--upload-memory",
    "upload_memory_mb",
    metavar="MB",
    type=click.IntRange(1),
    default=256,
    show_default=True,
    help="The most that all uploads may hold at once.",
)
@click.option(
    "--upload-timeout",
    metavar="SECONDS",
    type=click.IntRange(1),
    default=15,
    show_default=True,
    help="How long an upload may stall.",
)
@click.option(
    "--max-streams",
    type=click.IntRange(0),
    default=64,
    show_default=True,
    help="The most WebSockets that may listen at once.",
)
@click.option(
    "--stream-timeout",
    metavar="SECONDS",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    help="How long a stream may be idle.",
)
@click.option(
    "--limit-rejections/--no-limit-rejections",
    default=True,
    show_default=True,
    help="Make a client wait after a run of rejected voices. Turn it off to score a test set.",
)
@click.option(
    "--log-format",
    type=click.Choice(["text", "json", "none"]),
    default="text",
    show_default=True,
    help="Of the line on standard error for each request.",
)
@embedder_option
@json_option
def serve(
    bank_path: Path,
    host: str,
    port: int,
    workers: int,
    token: str | None,
    proxies: list[str],
    log_format: LogFormat,
    embedder: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Serve BANK over HTTP, with a page to record from. BANK is made if it is missing."""
    try:
        import python_multipart  # noqa: F401  (FastAPI would ask for it with a traceback)

        from speakerid.service.server import Service, run
    except ModuleNotFoundError as error:
        raise MissingExtraError.for_extra("serve", f"the service needs {error.name}") from None
    from speakerid.bank import SpeakerBank

    made_token = None if token else secrets.token_hex(20)
    options["token"] = token or made_token
    tokens = Tokens(options["token"], options["recognise_tokens"], options["metrics_token"])
    with listening_socket(host, port) as listener:
        is_on_network = not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        if tokens.are_guessable and (is_on_network or proxies):
            raise SettingsError(_GUESSABLE)
        start_logging(log_format)
        if tokens.are_guessable:
            log.warning(_GUESSABLE)
        if is_on_network and not proxies:
            log.warning("this is plain HTTP on a network; put an HTTPS proxy in front of it")
        if not bank_path.exists():
            log.warning("making a new bank, %s", bank_path)
        with (
            progress(quiet_if_piped=True) as report,
            SpeakerBank(bank_path, embedder=embedder, progress=report) as bank,
        ):
            bank.load_embedder()  # A bad bank or network is refused now, and not in each worker.
        _announce(listener, made_token, as_json=as_json)
        run(Service(bank_path, options, log_format), listener, workers=workers, proxies=proxies)


def _announce(listener: socket.socket, made_token: str | None, *, as_json: bool) -> None:
    host, port, *_ = listener.getsockname()
    url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    if as_json:
        print_json({"url": url, "token": made_token})
    elif made_token:
        click.echo(f"Open {url}#token={made_token}\nToken: {made_token}")
    else:
        click.echo(f"Open {url}")
    log.info("serving %s; Ctrl-C or SIGTERM stops it", url)
