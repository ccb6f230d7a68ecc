"""The command that trains a background model."""

from pathlib import Path

import click

from speakerid.cli.output import json_option, print_json, progress, safe
from speakerid.cli.workers import worker_options


@click.command()
@click.argument("manifest", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.",
)
@click.option(
    "--protocol",
    type=click.Choice(["background"]),
    help="Take the listed public recordings from MANIFEST, the folder of downloaded corpora.",
)
@worker_options
@json_option
def background(
    manifest: Path,
    out: Path,
    protocol: str | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Train a background model on people who will not be enrolled.

    MANIFEST is a table with the columns path, speaker and, if it is known, phrase, or a folder
    that holds a folder for each speaker.
    """
    # Imported here so that --help does not wait for NumPy.
    from speakerid.executor import open_executor
    from speakerid.experiments.corpora import prepare_corpus
    from speakerid.manifest import read_manifest
    from speakerid.recipes.passphrase.background import BACKGROUND_FILE
    from speakerid.scratch import scratch_folder
    from speakerid.training.background import train_background

    BACKGROUND_FILE.check_destination(out)
    with scratch_folder(out.parent) as scratch:
        if protocol:
            manifest = prepare_corpus(protocol, manifest, scratch)
        rows = read_manifest(manifest)
        with open_executor(jobs, scheduler) as executor, progress() as report:
            trained = train_background(rows, executor=executor, progress=report)
    origin = {
        "speakers": trained.speakers,
        "recordings": trained.recordings,
        "borrowed": trained.borrowed,
    }
    BACKGROUND_FILE.write(out, origin, trained.arrays)

    if as_json:
        print_json({"path": str(out), **origin, "skipped": trained.skipped})
        return
    for problem in trained.skipped:
        click.echo(f"Left out {safe(problem)}", err=True)
    click.echo(
        f"Wrote {safe(out)} from {trained.recordings:,} recordings of {trained.speakers:,} people"
    )
    if trained.borrowed:
        click.echo(f"Taken from the shipped background: {', '.join(trained.borrowed)}")
