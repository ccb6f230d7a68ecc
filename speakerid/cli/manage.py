"""The `list`, `remove`, `backup` and `export` commands."""

from pathlib import Path

import click

from speakerid.cli.arguments import ANY_PATH, bank_argument, open_bank
from speakerid.cli.output import json_option, print_json, progress, safe
from speakerid.names import clean_name
from speakerid.recipes import describe_recipe


@click.command("list")
@bank_argument
@json_option
def list_speakers(bank_path: Path, as_json: bool) -> None:
    """Print the enrolled names, one on each line."""
    with open_bank(bank_path) as bank:
        counts = bank.take_counts
    if as_json:
        recipe, settings = describe_recipe(bank.recipe)
        speakers = [{"name": name, "takes": takes} for name, takes in counts.items()]
        print_json({"recipe": recipe, "settings": settings, "speakers": speakers})
    else:
        for name in counts:
            click.echo(safe(name))


@click.command()
@bank_argument
@click.argument("name")
@json_option
def remove(bank_path: Path, name: str, as_json: bool) -> None:
    """Erase NAME, and all that the bank learnt from them."""
    name = clean_name(name)
    with open_bank(bank_path) as bank, progress(quiet_if_piped=True) as report:
        bank.remove(name, progress=report)
    if as_json:
        print_json({"removed": name})
    else:
        click.echo(f"Removed {safe(name)}.")


@click.command()
@bank_argument
@click.argument("copy", type=ANY_PATH)
@json_option
def backup(bank_path: Path, copy: Path, as_json: bool) -> None:
    """Copy BANK to the new file COPY, even while it is in use."""
    with open_bank(bank_path) as bank:
        bank.backup(copy)
    if as_json:
        print_json({"backup": copy})
    else:
        click.echo(f"Backed up to {safe(copy)}.")


@click.command("export")
@bank_argument
@click.argument("file", type=ANY_PATH)
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--all", "everyone", is_flag=True, help="Export everyone.")
@json_option
def export_speakers(
    bank_path: Path, file: Path, names: tuple[str, ...], everyone: bool, as_json: bool
) -> None:
    """Write each NAME's takes to the new FILE, for `speakerid import`. They stay in BANK."""
    if bool(names) == everyone:
        raise click.UsageError("After FILE, give either at least one NAME, or --all.")
    with open_bank(bank_path) as bank:
        chosen = sorted(set(map(clean_name, names))) or bank.speakers
        bank.export_speakers(file, chosen)
    if as_json:
        print_json({"export": file, "speakers": chosen})
    else:
        who = f"{len(chosen):,} speakers" if chosen[1:] else chosen[0]
        click.echo(safe(f"Exported {who} to {file}."))
