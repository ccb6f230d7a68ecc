"""What the bank's commands have in common."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from speakerid.bank import SpeakerBank

# The library checks paths, so that one bad file does not stop a batch.
ANY_PATH = click.Path(path_type=Path, readable=False)

bank_argument = click.argument("bank_path", metavar="BANK", type=ANY_PATH)


def open_bank(path: Path) -> "SpeakerBank":
    """Open a bank that must exist."""
    from speakerid.bank import SpeakerBank

    return SpeakerBank(path, create=False)
