"""The `enroll` command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from speakerid.cli.arguments import ANY_PATH, bank_argument, read_settings
from speakerid.cli.output import ERROR, json_option, print_json, progress, safe
from speakerid.errors import ManifestError, SpeakerExistsError
from speakerid.names import clean_name
from speakerid.recipes import DEFAULT_RECIPE, RECIPES, make_recipe
from speakerid.results import Enrolment

if TYPE_CHECKING:
    from speakerid.bank.speaker_bank import Existing


@click.command()
@bank_argument
@click.argument("name", required=False)
@click.argument("files", metavar="[FILE]...", nargs=-1, type=ANY_PATH)
@click.option(
    "--manifest",
    type=ANY_PATH,
    help="Enrol everyone in a table, or in a folder with a folder for each speaker.",
)
@click.option(
    "--existing",
    type=click.Choice(["error", "add", "replace"]),
    default="error",
    show_default=True,
    help="What to do if the name is enrolled already.",
)
@click.option(
    "--recipe",
    type=click.Choice(list(RECIPES)),
    help=f"A new bank's recipe.  [default: {DEFAULT_RECIPE}]",
)
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=read_settings,
    help="A setting of a new bank's recipe.",
)
@click.option(
    "--background", type=ANY_PATH, help="A new bank's background, from `speakerid background`."
)
@json_option
@click.pass_context
def enroll(
    context: click.Context,
    bank_path: Path,
    name: str | None,
    files: tuple[Path, ...],
    manifest: Path | None,
    existing: "Existing",
    recipe: str | None,
    settings: dict[str, Any],
    background: Path | None,
    as_json: bool,
) -> None:
    """Enrol NAME from takes of a pass-phrase. BANK is made if it is missing."""
    from speakerid.audio import check_files_exist
    from speakerid.bank import SpeakerBank
    from speakerid.bank.drafting import change_or_create

    if manifest and name is None:
        speakers = _read_speakers(manifest)
    elif name is not None and files and not manifest:
        # Path's own method fails on a name that is too long to be a file's.
        if Path(name).suffix and os.path.isfile(name):  # noqa: PTH113
            raise click.UsageError(f"NAME is missing: {safe(name)} is a file.")
        name = clean_name(name)
        check_files_exist(files)
    else:
        raise click.UsageError("Give either a NAME and at least one FILE, or --manifest.")
    tuned = make_recipe(recipe or DEFAULT_RECIPE, settings) if settings else None
    is_new = not bank_path.exists()
    with progress(quiet_if_piped=not manifest) as report:

        def change(bank: SpeakerBank) -> list[Enrolment]:
            if name is None:
                return list(bank.enroll_many(speakers, existing=existing, progress=report).values())
            return [bank.enroll(name, files, existing=existing, progress=report)]

        try:
            results = change_or_create(
                bank_path, change, recipe=tuned or recipe, background=background
            )
        except SpeakerExistsError as error:
            raise SpeakerExistsError(
                error.cause, "use --existing add to add takes, or --existing replace to start again"
            ) from None
    if is_new and bank_path.exists():
        click.echo(f"Made a new bank, {safe(bank_path)}", err=True)
    for enrolment in results:
        if as_json:
            print_json(enrolment)
        else:
            _print(enrolment, every_take=not manifest)
    if not all(enrolment.enrolled for enrolment in results):
        context.exit(ERROR)


def _read_speakers(manifest: Path) -> dict[str, list[Path]]:
    from speakerid.manifest import read_manifest

    speakers: dict[str, list[Path]] = {}
    for row in read_manifest(manifest):
        if row.role in (None, "enroll"):
            speakers.setdefault(row.speaker, []).append(row.path)
    if not speakers:
        raise ManifestError(f"{manifest}: no row has the role enroll")
    return speakers


def _print(enrolment: Enrolment, *, every_take: bool) -> None:
    name, total = safe(enrolment.name), enrolment.total_takes
    if enrolment.enrolled:
        click.echo(f"Enrolled {name} with {total} take{'s' * (total != 1)}.{_advice(enrolment)}")
    elif not total:
        click.echo(f"Did not enrol {name}: no take is usable.")
    else:
        click.echo(f"Did not change {name}, because of these takes:")
    for take in enrolment.takes:
        if every_take or take.problems:
            click.echo(f"  {safe(take)}")


def _advice(enrolment: Enrolment) -> str:
    from speakerid.bank.feedback import ADVISED_TAKES

    if not enrolment.more_takes_advised:
        return ""
    return f" Add more: with fewer than {ADVISED_TAKES} good takes, they are refused more often."
