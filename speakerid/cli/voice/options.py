"""The options that several voice commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from speakerid.tables import parse_number

Command = TypeVar("Command", bound=Callable[..., Any])

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, show_default=True, help="Of every split."
)
model_out_option = click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file."
)


def surroundings_options(command: Command) -> Command:
    for name, sounds in (("noises", "everyday sounds"), ("responses", "impulse responses")):
        command = click.option(
            f"--{name}",
            type=click.Path(file_okay=False, path_type=Path),
            help=f"A folder of {sounds} for the default system to train through.",
        )(command)
    return command


def _share(text: str) -> float:
    number = parse_number(text.strip().removesuffix("%").strip())
    if number is None:
        raise click.BadParameter(f"expected a share such as 0.05 or 5%; got {text!r}")
    return number / 100 if "%" in text else number


def _prevalence(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> float | dict[str, float] | None:
    shares = {
        label.strip(): _share(share) for label, _, share in (t.rpartition("=") for t in texts)
    }
    if len(shares) < len(texts) or ("" in shares and len(shares) > 1):
        raise click.BadParameter("give one share for all disease, or one for each of some labels")
    return shares.get("", shares or None)


prevalence_option = click.option(
    "--prevalence",
    metavar="[LABEL=]SHARE",
    multiple=True,
    callback=_prevalence,
    help="How common disease is among these people, as 0.05 or 5%. With labels, may be repeated.",
)
