"""The commands that put people in a bank: `enroll` and `import`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from speakerid.cli.arguments import ANY_PATH, bank_argument, embedder_option, read_settings
from speakerid.cli.output import ERROR, json_option, print_json, progress, safe
from speakerid.cli.raw_audio import AsRecording, as_it_is, raw_audio_options
from speakerid.cli.recording import device_option, record_takes
from speakerid.errors import ManifestError, SpeakerExistsError
from speakerid.names import clean_name
from speakerid.progress import Progress
from speakerid.recipes import DEFAULT_RECIPE, RECIPES, make_recipe
from speakerid.results import Enrolment

if TYPE_CHECKING:
    from speakerid.audio import Recording
    from speakerid.bank.speaker_bank import Existing, SpeakerBank
    from speakerid.recipes.base import Recipe

_existing_option = click.option(
    "--existing",
    type=click.Choice(["error", "add", "replace"]),
    default="error",
    show_default=True,
    help="What to do if a name is enrolled already.",
)
_settings_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=read_settings,
    help="A setting of a new bank's recipe.",
)
_background_option = click.option(
    "--background", type=ANY_PATH, help="A new bank's background, from `speakerid background`."
)


@click.command()
@bank_argument
@click.argument("name", required=False)
@click.argument("files", metavar="[FILE]...", nargs=-1, type=ANY_PATH)
@click.option(
    "--manifest",
    type=ANY_PATH,
    help="Enrol everyone in a table, or in a folder with a folder for each speaker.",
)
@click.option("--record", is_flag=True, help="Take NAME's phrase from the microphone.")
@click.option(
    "--takes", "count", type=click.IntRange(1, 100), default=3, help="To record.  [default: 3]"
)
@device_option
@_existing_option
@click.option(
    "--recipe",
    type=click.Choice(list(RECIPES)),
    help=f"A new bank's recipe.  [default: {DEFAULT_RECIPE}]",
)
@_settings_option
@_background_option
@embedder_option
@raw_audio_options
@json_option
def enroll(
    bank_path: Path,
    embedder: str | None,
    name: str | None,
    files: tuple[Path, ...],
    manifest: Path | None,
    record: bool,
    count: int,
    device: str | None,
    existing: "Existing",
    recipe: str | None,
    settings: dict[str, Any],
    background: Path | None,
    as_recording: AsRecording,
    as_json: bool,
) -> None:
    """Enrol NAME from takes of a pass-phrase. BANK is made if it is missing."""
    from speakerid.audio import check_files_exist

    tuned = make_recipe(recipe or DEFAULT_RECIPE, settings) if settings else None
    if record and name is not None and not (files or manifest):
        name = clean_name(name)
        with (
            _advising_on_existing(),
            _rehearsal(bank_path, tuned or recipe, background, embedder) as bank,
        ):
            takes = record_takes(bank, name, existing, count, device)
    elif manifest and name is None and not record:
        speakers = _read_speakers(manifest, as_recording)
    elif name is not None and files and not (manifest or record):
        # Path's own method fails on a name that is too long to be a file's.
        if Path(name).suffix and os.path.isfile(name):  # noqa: PTH113
            raise click.UsageError(f"NAME is missing: {safe(name)} is a file.")
        name = clean_name(name)
        takes = list(map(as_recording, files))
        check_files_exist(takes)
    else:
        raise click.UsageError(
            "Give either a NAME and at least one FILE, a NAME and --record, or --manifest."
        )

    def change(bank: "SpeakerBank", report: Progress) -> list[Enrolment]:
        if name is None:
            return list(bank.enroll_many(speakers, existing=existing, progress=report).values())
        return [bank.enroll(name, takes, existing=existing, progress=report)]

    results = _apply(
        change, bank_path, tuned or recipe, background, embedder, quiet_if_piped=not manifest
    )
    _report(results, as_json=as_json, every_take=not manifest)


@click.command("import")
@bank_argument
@click.argument("file", type=ANY_PATH)
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--as", "new_name", metavar="NAME", help="Enrol one person under another name.")
@_existing_option
@_settings_option
@_background_option
@embedder_option
@json_option
def import_speakers(
    bank_path: Path,
    embedder: str | None,
    file: Path,
    names: tuple[str, ...],
    new_name: str | None,
    existing: "Existing",
    settings: dict[str, Any],
    background: Path | None,
    as_json: bool,
) -> None:
    """Enrol everyone in FILE, from `speakerid export`, or only each NAME.

    BANK is made if it is missing, with the recipe that FILE needs.
    """
    from speakerid.bank.exports import read_export
    from speakerid.bank.opening import as_path

    export = read_export(as_path(file))
    rename = {}
    if new_name is not None:
        old_name, *others = names or export.speakers
        if others:
            raise click.UsageError("--as needs exactly one NAME.")
        rename[old_name] = new_name
    recipe = export.make_recipe(settings) if settings or not as_path(bank_path).exists() else None
    del export  # The bank reads the file for itself.

    def change(bank: "SpeakerBank", report: Progress) -> list[Enrolment]:
        enrolments = bank.import_speakers(
            file, names or None, rename=rename, existing=existing, progress=report
        )
        return list(enrolments.values())

    results = _apply(change, bank_path, recipe, background, embedder, quiet_if_piped=True)
    _report(results, as_json=as_json, every_take=False)


def _apply(
    change: Callable[["SpeakerBank", Progress], list[Enrolment]],
    bank_path: Path,
    recipe: "str | Recipe | None",
    background: Path | None,
    embedder: str | None,
    *,
    quiet_if_piped: bool,
) -> list[Enrolment]:
    from speakerid.bank.drafting import change_or_create

    is_new = not bank_path.exists()
    with progress(quiet_if_piped=quiet_if_piped) as report, _advising_on_existing():
        results = change_or_create(
            bank_path,
            lambda bank: change(bank, report),
            recipe=recipe,
            background=background,
            embedder=embedder,
            progress=report,
        )
    if is_new and bank_path.exists():
        click.echo(f"Made a new bank, {safe(bank_path)}", err=True)
    return results


@contextmanager
def _advising_on_existing() -> Iterator[None]:
    try:
        yield
    except SpeakerExistsError as error:
        raise SpeakerExistsError(
            error.cause, "use --existing add to add takes, or --existing replace to start again"
        ) from None


def _rehearsal(
    bank_path: Path, recipe: "str | Recipe | None", background: Path | None, embedder: str | None
) -> "SpeakerBank":
    """Return the bank or, if it is missing, one like it in memory."""
    from speakerid.bank import SpeakerBank

    path = bank_path if bank_path.exists() else None
    with progress() as report:
        return SpeakerBank(
            path, recipe=recipe, background=background, embedder=embedder, progress=report
        )


def _report(results: list[Enrolment], *, as_json: bool, every_take: bool) -> None:
    for enrolment in results:
        if as_json:
            print_json(enrolment)
        else:
            _print(enrolment, every_take=every_take)
    if not all(enrolment.enrolled for enrolment in results):
        click.get_current_context().exit(ERROR)


def _read_speakers(manifest: Path, as_recording: AsRecording) -> dict[str, list["Recording"]]:
    from speakerid.manifest import read_manifest

    speakers: dict[str, list[Recording]] = {}
    for row in read_manifest(manifest, headerless=as_recording is not as_it_is):
        if row.role in (None, "enroll"):
            speakers.setdefault(row.speaker, []).append(as_recording(row.path))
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
