"""The `speakerid` command. A subcommand's module is imported only when it is called."""

import importlib
import io
import os
import sys
import traceback
from typing import Any

import click

from speakerid.cli.output import ERROR, print_error
from speakerid.errors import SpeakerIdError

# What a shell reports for a process that the signal ended.
_INTERRUPTED = 130
_CLOSED_PIPE = 141

_COMMANDS = {
    "demo": "demo:demo",
    "enroll": "enroll:enroll",
    "identify": "recognise:identify",
    "verify": "recognise:verify",
    "list": "manage:list_speakers",
    "remove": "manage:remove",
    "backup": "manage:backup",
    "serve": "serve:serve",
    "experiment": "experiment:experiment",
    "background": "background:background",
    "voice": "voice:voice",
}


class _Frame(click.Group):
    """Loads commands lazily and gives every failure an exit status other than 1, "no match"."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, command = _COMMANDS[cmd_name].split(":")
        return getattr(importlib.import_module(f"{__name__}.{module}"), command)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            error.show()
        except click.exceptions.Exit:
            raise
        except (KeyboardInterrupt, click.Abort):
            click.echo("Interrupted.", err=True)
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            # Python flushes standard output once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(_CLOSED_PIPE)
        except (SpeakerIdError, OSError) as error:
            print_error(error)
        except MemoryError:
            print_error("out of memory")
        except Exception:
            traceback.print_exc()
        sys.exit(ERROR)


@click.group(cls=_Frame, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="speakerid")
def main() -> None:
    """Recognise speakers by a pass-phrase, offline.

    The exit status is 0 for success or a match, 1 for no match and 2 for an error.
    """
