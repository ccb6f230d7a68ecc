"""Finding or making a bank's file, and settling which recipe it uses."""

import json
import os
import stat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speakerid.bank.migration import current_background, current_recipe, migrate
from speakerid.bank.networks import NETWORK_PART, Embedder, measured, own_network
from speakerid.errors import BankError, SettingsError
from speakerid.progress import Progress
from speakerid.recipes import DEFAULT_RECIPE, RECIPES, describe_recipe, make_recipe
from speakerid.recipes.base import Arrays, Recipe
from speakerid.store.blobs import pack
from speakerid.store.database import Database, create_private
from speakerid.store.tables import Store

if TYPE_CHECKING:
    from speakerid.network.network import Network

FilePath = str | os.PathLike[str]


def as_path(path: FilePath) -> Path:
    """Return a user's path with `~` expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise SettingsError(f"expected a file's path; got {path!r}")
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own method refuses "~draft.db")


def open_store(
    path: Path | None,
    *,
    recipe: str | Recipe | None,
    background: FilePath | None,
    embedder: "Embedder | None",
    create: bool,
    progress: Progress,
) -> tuple[Store, Recipe, "Network | None"]:
    """Open or create a bank. Any recipe, background or network asked for must be the bank's own."""
    asked = make_recipe(recipe, {}) if isinstance(recipe, str) else recipe
    if asked is not None:
        _stored_form(asked)
    arrays = None if background is None else _read_background(as_path(background))
    if embedder is not None and create and not (path and os.path.lexists(path)):
        # Before the file is made, so that a bad network leaves nothing behind.
        embedder = measured(embedder, asked, progress)
    if path is not None:
        if create:
            create_private(path)
        _check_is_file(path)
    store = Store(Database(path))
    try:
        if store.database.is_blank():
            if not create:
                raise BankError(f"{store.database.label}: it is empty, not a speaker bank")
            embedder = None if embedder is None else measured(embedder, asked, progress)
            _initialise(store, asked or make_recipe(DEFAULT_RECIPE, {}), arrays, embedder)
        if arrays is not None and pack(arrays) != current_background(store):
            raise SettingsError(
                f"{store.database.label} keeps the background that it was made with; "
                "make a new bank to use another"
            )
        own = _own_recipe(store.database.label, *current_recipe(store), recipe)
        network = own_network(store, embedder)
        if store.database.is_outdated():
            store = migrate(store, own)
        store.database.leave_wal()  # Only now, because a file that is refused stays as it was.
        return store, own, network
    except BaseException:
        store.database.close()
        raise


def _read_background(path: Path) -> Arrays:
    from speakerid.recipes.passphrase.background import load_background

    return load_background(path)


def _check_is_file(path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        raise BankError(f"{path}: there is no such bank") from None
    except OSError as error:
        raise BankError(f"{path}: {error.strerror}") from None
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a device or a pipe"
        raise BankError(f"{path}: it is {kind}, not a speaker bank")


def _stored_form(recipe: Recipe) -> tuple[str, str]:
    name, settings = describe_recipe(recipe)
    try:
        return name, json.dumps(settings, sort_keys=True)
    except TypeError as error:
        raise SettingsError(f"a recipe's settings must be JSON values: {error}") from None


def _initialise(
    store: Store, recipe: Recipe, background: Arrays | None, network: "Network | None"
) -> None:
    if background is None:
        background = recipe.default_background()
    name, settings = _stored_form(recipe)
    parts = {"recipe": name.encode(), "settings": settings.encode(), "background": pack(background)}
    parts["learnt"] = pack(recipe.learn(background, []))
    if network:
        parts[NETWORK_PART] = pack(network.arrays())
    store.initialise(parts)


def _own_recipe(
    label: str, name: str, settings: dict[str, Any], asked: str | Recipe | None
) -> Recipe:
    if asked is not None and not isinstance(asked, str):
        asked_name, asked_settings = _stored_form(asked)
        # A setting that is newer than the bank has no stored value to disagree with.
        if asked_name != name or not settings.items() <= json.loads(asked_settings).items():
            raise SettingsError(f"{label} keeps the {name} recipe with the settings {settings}")
        if name not in RECIPES:
            return asked
    elif asked not in (None, name):
        raise SettingsError(f"{label} keeps the {name} recipe; make a new bank to use {asked}")
    try:
        return make_recipe(name, settings)
    except SettingsError as error:
        raise BankError(
            f"{label}: it was made by a newer speakerid or with a custom recipe: {error}"
        ) from None
