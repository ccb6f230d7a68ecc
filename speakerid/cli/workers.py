"""The options that say where a long command does its work."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def worker_options(command: Command) -> Command:
    """Give a command the `jobs` and `scheduler` arguments of `open_executor`."""
    jobs = click.option(
        "--jobs", type=click.IntRange(min=1), help="Local processes.  [default: one for each core]"
    )
    scheduler = click.option(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://head:8786."
    )
    return jobs(scheduler(command))
