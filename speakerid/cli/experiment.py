"""`speakerid experiment`."""

from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from speakerid.cli.arguments import embedder_option, read_settings
from speakerid.cli.output import json_option, print_json, progress, safe
from speakerid.cli.workers import worker_options
from speakerid.experiments.catalogue import PROTOCOLS, SPECS
from speakerid.experiments.spec import EXTRAS, Extra, load_spec
from speakerid.recipes import RECIPES


def _extras(
    context: click.Context, option: click.Parameter, text: str | None
) -> tuple[Extra, ...] | None:
    if text is None:
        return None
    choice = click.Choice([*EXTRAS, "all", "none"])
    names = {choice.convert(name.strip(), option, context) for name in text.split(",")}
    return tuple(extra for extra in EXTRAS if names & {extra, "all"})


@click.command()
@click.argument("manifest", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the report, the JSON result and the scores.",
)
@click.option(
    "--spec",
    "spec_name",
    default="default",
    metavar="NAME|FILE",
    help=f"The systems to compare: {', '.join(SPECS)} or a TOML file.",
)
@click.option(
    "--protocol",
    type=click.Choice(list(PROTOCOLS)),
    help="Take this protocol's recordings from MANIFEST, the folder of a downloaded corpus.",
)
@click.option("--recipe", type=click.Choice(list(RECIPES)), help="Use this recipe in every system.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=read_settings,
    help="Change a setting in every system. May be repeated.",
)
@click.option(
    "--background",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Use this background model in every system.",
)
@embedder_option
@click.option(
    "--extras",
    metavar="LIST",
    callback=_extras,
    help=f"The slower runs to add: all, none, or some of {','.join(EXTRAS)}.  "
    "[default: as the spec says; all without one]",
)
@click.option("--draws", type=click.IntRange(1, 100_000), help="Random banks of each small size.")
@click.option(
    "--scenarios",
    is_flag=True,
    help="Measure decisions in households and other real banks, in place of the whole bank.",
)
@click.option(
    "--beside",
    type=click.Path(exists=True, path_type=Path),
    help="With --scenarios: a manifest of other people, who say something else.",
)
@click.option(
    "--surroundings",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="With --scenarios: a folder of measured rooms and noises.  [default: simulated ones]",
)
@worker_options
@json_option
def experiment(
    manifest: Path,
    out: Path,
    spec_name: str,
    protocol: str | None,
    recipe: str | None,
    settings: dict[str, Any],
    background: Path | None,
    embedder: str | None,
    extras: tuple[Extra, ...] | None,
    draws: int | None,
    scenarios: bool,
    beside: Path | None,
    surroundings: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Measure accuracy and decisions on a corpus, and write a report.

    MANIFEST is a table with the columns path, speaker and either role or session, or a folder
    that holds either a manifest.csv or a folder for each speaker.
    """
    # Imported here so that --help does not wait for NumPy and Matplotlib.
    from speakerid.cli.figures import print_figures, print_scenarios
    from speakerid.executor import open_executor
    from speakerid.experiments.corpora import prepare_corpus
    from speakerid.experiments.devices import Surroundings
    from speakerid.experiments.experiment import run_experiment
    from speakerid.experiments.protocol import Protocol
    from speakerid.experiments.scenarios.run import run_scenarios
    from speakerid.manifest import read_manifest

    if (beside or surroundings) and not scenarios:
        raise click.UsageError("--beside and --surroundings need --scenarios")
    spec = load_spec(spec_name).with_recipe(recipe, settings, background, embedder)
    spec = replace(
        spec, extras=spec.extras if extras is None else extras, draws=draws or spec.draws
    )
    source = protocol or str(manifest)
    if protocol:
        manifest = prepare_corpus(protocol, manifest, out / "corpus")
    rows = read_manifest(manifest)
    split = partial(
        Protocol.from_rows, enroll_sessions=spec.enroll_sessions, enroll_takes=spec.enroll_takes
    )
    plan = split(rows)
    click.echo(safe(plan.describe()), err=True)
    if scenarios:
        if len(spec.grid()) > 1:
            raise click.UsageError("--scenarios measures one system, and this spec has several")
        with open_executor(jobs, scheduler) as executor, progress() as report:
            found = run_scenarios(
                plan,
                spec.grid()[0],
                out,
                source=source,
                beside=split(read_manifest(beside)) if beside else None,
                surroundings=Surroundings.below(surroundings) if surroundings else None,
                draws=spec.draws,
                executor=executor,
                progress=report,
            )
        if as_json:
            print_json(msgspec.to_builtins(found))
        else:
            print_scenarios(found)
        click.echo(f"The report is {safe(out / 'scenarios.html')}", err=True)
        return
    with open_executor(jobs, scheduler) as executor, progress() as report:
        result = run_experiment(rows, spec, out, source=source, executor=executor, progress=report)
    if as_json:
        print_json(msgspec.to_builtins(result))
    else:
        print_figures(result)
    click.echo(f"The report is {safe(out / 'report.html')}", err=True)
