"""`speakerid demo`."""

import os
import shlex
import subprocess
from pathlib import Path

import click

from speakerid.cli.output import progress, safe

_command_line = subprocess.list2cmdline if os.name == "nt" else shlex.join


@click.command()
@click.option(
    "--out",
    default="speakerid-demo",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the bank, the recordings and the report.",
)
@click.option(
    "--speakers",
    default=200,
    show_default=True,
    type=click.IntRange(2, 2000),
    help="How many voices to enrol.",
)
def demo(out: Path, speakers: int) -> None:
    """Enrol and test synthetic voices, and leave a bank to try."""
    # Imported here so that --help does not wait for NumPy and Matplotlib.
    from speakerid.cli.figures import print_figures
    from speakerid.executor import open_executor
    from speakerid.experiments.demo import NOTICE, TAKES, WEEKS, run_demo
    from speakerid.synthetic import PASS_PHRASE

    click.echo(
        f'{speakers} synthetic voices say "{PASS_PHRASE}" {TAKES} times in each of {WEEKS} weeks. '
        "The first week enrols, and the others test.",
        err=True,
    )
    with open_executor() as executor, progress() as report:
        left = run_demo(out, speakers=speakers, executor=executor, progress=report)
    click.echo()
    print_figures(left.result)
    page = left.bank.with_name("report.html")
    click.echo(f"\n{NOTICE}\nThe report is {safe(page)}\n\nTry these next:")
    *takes, last_take = left.newcomer
    for purpose, arguments in {
        "Who is this?": ["identify", left.bank, left.probe],
        "The right voice says other words.": ["verify", left.bank, left.speaker, left.wrong_phrase],
        "A stranger speaks.": ["identify", left.bank, last_take],
        "Enrol the stranger, then run the last command again.": [
            *("enroll", left.bank, "newcomer"),
            *takes,
        ],
    }.items():
        command = _command_line(["speakerid", *map(str, arguments)])
        click.echo(f"\n  # {purpose}\n  {safe(command)}")
