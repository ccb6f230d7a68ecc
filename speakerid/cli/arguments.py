"""What the bank's commands have in common."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from speakerid.bank import SpeakerBank


class _GivenPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # An unset shell variable, which Path takes for the current folder.
            self.fail("the path is empty", param, ctx)
        return super().convert(value, param, ctx)


# The library checks the rest, so that one bad file does not stop a batch.
ANY_PATH = _GivenPath(path_type=Path, readable=False)

bank_argument = click.argument("bank_path", metavar="BANK", type=ANY_PATH)
embedder_option = click.option(
    "--embedder",
    metavar="FILE",
    help="A speaker network: an ONNX file, or hf://OWNER/REPO/FILE. A bank remembers its own.",
)


def read_settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    """The callback of `--set KEY=VALUE`. A value is JSON, Python's word for it, or plain text."""
    settings = {}
    for pair in pairs:
        key, equals, value = map(str.strip, pair.partition("="))
        if not equals:
            raise click.BadParameter(f"expected KEY=VALUE, such as n_states=4; got {pair!r}")
        try:
            settings[key] = json.loads(value)
        except ValueError:
            settings[key] = {"true": True, "false": False, "none": None}.get(value.lower(), value)
    return settings


def open_bank(path: Path, embedder: str | None = None) -> "SpeakerBank":
    """Open a bank that must exist."""
    from speakerid.bank import SpeakerBank

    return SpeakerBank(path, embedder=embedder, create=False)
