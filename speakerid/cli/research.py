"""`speakerid score` and `speakerid embed`."""

import os
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import click

from speakerid.cli.arguments import ANY_PATH, embedder_option
from speakerid.cli.output import ERROR, json_option, print_error, print_json, progress, safe
from speakerid.cli.workers import worker_options
from speakerid.errors import AudioError, SettingsError

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FILES_PER_TASK = 32
_FEW_FILES = 200
_SQLITE = b"SQLite format 3"

out_option = click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.",
)


@click.command()
@click.argument("trials_path", metavar="TRIALS", type=_FILE)
@out_option
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that paths are relative to.  [default: the list's]",
)
@click.option(
    "--wav-scp",
    "wav_scps",
    multiple=True,
    type=_FILE,
    help="Kaldi's table from names to files. May be repeated.  [default: any beside the list]",
)
@click.option("--models", type=_FILE, help='Lines of "MODEL TAKE TAKE ...", like a spk2utt.')
@click.option(
    "--recipe",
    type=click.Choice(["free-speech", "passphrase"]),
    default="free-speech",
    show_default=True,
    help="Choose passphrase if everyone says the same few words.",
)
@click.option("--background", type=_FILE, help="Use this background model.")
@embedder_option
@click.option(
    "--p-target",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.01,
    show_default=True,
    help="The prior chance of a target, for minDCF.",
)
@worker_options
@json_option
def score(
    trials_path: Path,
    out: Path,
    root: Path | None,
    wav_scps: tuple[Path, ...],
    models: Path | None,
    recipe: str,
    background: Path | None,
    embedder: str | None,
    p_target: float,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Give each trial a log-likelihood ratio, and print EER, minDCF and Cllr.

    TRIALS has lines of "1 a.wav b.wav", as VoxCeleb's lists do, or of "enrol test target", as
    Kaldi's do. Without labels, it is only scored.
    """
    # Imported here so that --help does not wait for NumPy.
    from speakerid.drafts import draft_of
    from speakerid.executor import open_executor
    from speakerid.network.files import locate
    from speakerid.trials.lists import read_trials
    from speakerid.trials.scoring import System, measure_scores, score_trials

    trials = read_trials(trials_path, root=root, wav_scps=wav_scps, models=models)
    _check_destination(out, [trials_path, *wav_scps, models, background, embedder, *trials.files])
    system = System(recipe, background and background.absolute(), embedder and locate(embedder))
    with draft_of(out, replace=True) as draft, progress() as report:
        with open_executor(_jobs(jobs, scheduler, len(trials.files)), scheduler) as executor:
            scores = score_trials(trials, system, executor, report, beside=out.absolute())
        trials.write_scores(draft, scores.llrs)
    figures = measure_scores(scores, trials.is_target, p_target)

    for problem in scores.problems:
        click.echo(f"Left out {safe(problem)}", err=True)
    if as_json:
        print_json(figures)
        return
    click.echo(f"Wrote {figures.trials:,} scores to {safe(out)}")
    if figures.unscored:
        click.echo(f"{figures.unscored:,} had no speech to compare, and were given 0")
    if figures.eer is not None:
        click.echo(
            f"EER {figures.eer:.2%}  minDCF({p_target:g}) {figures.min_dcf:.4f}  "
            f"Cllr {figures.cllr:.4f}  minCllr {figures.min_cllr:.4f}"
        )


@click.command()
@click.argument("paths", metavar="FILE|FOLDER...", nargs=-1, required=True, type=ANY_PATH)
@out_option
@embedder_option
@click.option(
    "--features",
    type=click.Choice(["3d-speaker", "wespeaker", "sherpa-onnx"]),
    help="The network's filter banks.  [default: sherpa-onnx's if labelled so, else the makers']",
)
@click.option("--telephone", is_flag=True, help="Make supervectors of the band below 4 kHz.")
@worker_options
def embed(
    paths: tuple[Path, ...],
    out: Path,
    embedder: str | None,
    features: str | None,
    telephone: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Write a vector for each recording, as .npz or .safetensors.

    It is the network's embedding, or without one a supervector.
    """
    import numpy as np

    from speakerid.embedding import Extraction, check_suffix, write_vectors
    from speakerid.executor import open_executor
    from speakerid.manifest import find_recordings

    check_suffix(out)
    _check_destination(out, [])
    extraction = Extraction.of(embedder, features, telephone)
    files = [
        file for path in paths for file in (find_recordings(path) if path.is_dir() else [path])
    ]
    if not files:
        raise AudioError(f"{paths[0]}: there are no recordings in it")
    tasks = [files[at : at + _FILES_PER_TASK] for at in range(0, len(files), _FILES_PER_TASK)]
    jobs = _jobs(jobs, scheduler, len(files))
    names, vectors = [], []
    with open_executor(jobs, scheduler) as executor, progress(quiet_if_piped=True) as report:
        found = chain.from_iterable(executor.map(extraction.of_files, tasks))
        for done, (file, vector) in enumerate(zip(files, found, strict=True), 1):
            if isinstance(vector, AudioError):
                print_error(vector)
            else:
                names.append(file)
                vectors.append(vector)
            report("Embedding", done, len(files))
    if vectors:
        write_vectors(out, names, np.array(vectors))
        click.echo(f"Wrote {len(vectors):,} × {len(vectors[0]):,} numbers to {safe(out)}")
    if len(vectors) < len(files):
        sys.exit(ERROR)


def _jobs(jobs: int | None, scheduler: str | None, files: int) -> int | None:
    """For few files, starting workers would take longer than the work."""
    return 1 if jobs is None and scheduler is None and files <= _FEW_FILES else jobs


def _check_destination(out: Path, inputs: Iterable[Path | str | None]) -> None:
    """Refuse, before any work, to write over an input, a bank or a device."""
    if not out.absolute().parent.is_dir():
        raise SettingsError(f"{out}: there is no such folder")
    if not out.exists():
        return
    if not out.is_file():
        raise SettingsError(f"{out}: it is a device or a pipe, not a file")
    with out.open("rb") as file:
        is_bank = file.read(len(_SQLITE)) == _SQLITE
    if is_bank or any(path and os.path.isfile(path) and out.samefile(path) for path in inputs):  # noqa: PTH113
        raise SettingsError(
            f"{out}: it is {'a bank' if is_bank else 'an input'}, so it will not be replaced"
        )
