"""Changing a bank that may not exist yet, so that a failure leaves no new bank behind."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from speakerid.bank.opening import FilePath, as_path
from speakerid.bank.speaker_bank import SpeakerBank
from speakerid.errors import BankError
from speakerid.progress import Progress, quietly
from speakerid.recipes.base import Recipe
from speakerid.store.database import draft_of_bank

Result = TypeVar("Result")


class _NobodyError(Exception):
    """Abandons a draft in which nobody was enrolled."""


def change_or_create(
    path: Path,
    change: Callable[[SpeakerBank], Result],
    *,
    recipe: str | Recipe | None,
    background: FilePath | None,
    embedder: str | None = None,
    progress: Progress = quietly,
) -> Result:
    """Return `change(bank)`. A missing bank appears only once somebody is enrolled in it.

    It is drafted out of sight, because a bank that others could have opened is not safe to delete.
    If another process makes it meanwhile, `change` is called again, on that bank.
    """
    path = as_path(path)
    open_bank = partial(
        SpeakerBank, recipe=recipe, background=background, embedder=embedder, progress=progress
    )
    try:
        with (
            draft_of_bank(path) as draft,
            open_bank(draft) as bank,
        ):
            result = change(bank)
            if not len(bank):
                raise _NobodyError
    except _NobodyError:
        pass
    except FileExistsError:
        with open_bank(path) as bank:
            return change(bank)
    except OSError as error:
        raise BankError(f"{path}: cannot create it: {error.strerror}") from None
    return result
