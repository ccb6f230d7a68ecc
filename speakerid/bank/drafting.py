"""Changing a bank that may not exist yet, so that a failure leaves no new bank behind."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from speakerid.bank.opening import FilePath, as_path
from speakerid.bank.speaker_bank import SpeakerBank
from speakerid.errors import BankError
from speakerid.recipes.base import Recipe
from speakerid.scratch import scratch_folder

Result = TypeVar("Result")


def change_or_create(
    path: Path,
    change: Callable[[SpeakerBank], Result],
    *,
    recipe: str | Recipe | None,
    background: FilePath | None,
) -> Result:
    """Return `change(bank)`. A missing bank appears only once somebody is enrolled in it.

    It is drafted out of sight, because a bank that others could have opened is not safe to delete.
    If another process makes it meanwhile, `change` is called again, on that bank.
    """
    path = as_path(path)
    if not os.path.lexists(path):
        with ExitStack() as stack:
            try:
                draft = stack.enter_context(scratch_folder(path.parent)) / "bank.db"
            except OSError as error:
                raise BankError(f"{path}: cannot create it: {error.strerror}") from None
            with SpeakerBank(draft, recipe=recipe, background=background) as bank:
                result, is_empty = change(bank), not len(bank)
            if is_empty or _publish(draft, path):
                return result
    with SpeakerBank(path, recipe=recipe, background=background) as bank:
        return change(bank)


def _publish(draft: Path, path: Path) -> bool:
    """Give the draft its name. False if that is taken, or the disk has no hard links."""
    try:
        path.hardlink_to(draft)  # Unlike renaming, this never replaces a file.
    except OSError:
        return False
    with suppress(OSError):  # Windows cannot open a folder to sync it.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return True
