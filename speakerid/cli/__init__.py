"""The `speakerid` command. A subcommand's module is imported only when it is called."""

import importlib
import io
import os
import sys
import traceback
from collections import UserDict
from typing import Any

import click

from speakerid.cli.output import ERROR, print_error
from speakerid.cli.termination import tidy_termination
from speakerid.errors import SpeakerIdError

# What a shell reports for a process that the signal ended.
_INTERRUPTED = 130
_CLOSED_PIPE = 141

_COMMANDS = {
    "demo": "demo:demo",
    "enroll": "enroll:enroll",
    "identify": "recognise:identify",
    "verify": "recognise:verify",
    "listen": "listen:listen",
    "list": "manage:list_speakers",
    "remove": "manage:remove",
    "takes": "takes:list_takes",
    "remove-take": "takes:remove_take",
    "review": "takes:review",
    "backup": "manage:backup",
    "export": "manage:export_speakers",
    "import": "enroll:import_speakers",
    "serve": "serve:serve",
    "wyoming": "wyoming:wyoming",
    "experiment": "experiment:experiment",
    "score": "research:score",
    "embed": "research:embed",
    "calibrate": "calibrate:calibrate",
    "background": "background:background",
    "voice": "voice:voice",
}


class _LazyCommands(UserDict[str, Any]):
    def __getitem__(self, name: str) -> click.Command:
        module, command = self.data[name].split(":")
        return getattr(importlib.import_module(f"{__name__}.{module}"), command)


class _Frame(click.Group):
    """Gives every failure a message, and an exit status other than 1, which means "no match"."""

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            with tidy_termination():
                return super().invoke(ctx)
        except click.ClickException as error:
            error.show()
        except click.exceptions.Exit:
            raise
        except (KeyboardInterrupt, click.Abort):
            click.echo("Interrupted.", err=True)
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            _abandon_unwritten_output()
            sys.exit(_CLOSED_PIPE)
        except (SpeakerIdError, OSError) as error:
            print_error(error)
            _abandon_unwritten_output()
        except MemoryError:
            print_error("out of memory")
        except Exception:
            traceback.print_exc()
        sys.exit(ERROR)


def _abandon_unwritten_output() -> None:
    """Keep Python from failing again, when it flushes a closed pipe or a full disk on exit."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(
    cls=_Frame,
    commands=_LazyCommands(_COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="speakerid")
def main() -> None:
    """Recognise speakers by a pass-phrase, offline.

    The exit status is 0 for success or a match, 1 for no match and 2 for an error.
    """
