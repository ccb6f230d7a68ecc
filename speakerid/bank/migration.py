"""Bringing a bank of an earlier format up to date, from the takes that it stored."""

import json
from contextlib import closing
from typing import Any

from speakerid.bank.changes import remake_everything
from speakerid.recipes.base import Recipe
from speakerid.store.blobs import pack, unpack
from speakerid.store.tables import Store

# Format 1's settings that are trained now, and its defaults that have changed.
_REMOVED = ("hub_weight", "pitch_weight", "noisy_space")
_DEFAULTS = {"passphrase": {"components": 64}, "free-speech": {"components": 128}}


def current_recipe(store: Store) -> tuple[str, dict[str, Any]]:
    """Return the recipe's name, and its settings as they are after any migration."""
    with store.reading():
        name, settings = store.recipe()
        if store.database.is_outdated() and name in _DEFAULTS:
            chosen = settings.items() - _DEFAULTS[name].items()
            settings = {key: value for key, value in sorted(chosen) if key not in _REMOVED}
        return name, settings


def current_background(store: Store) -> bytes:
    """Return the background as it is after any migration."""
    with store.reading():
        stored = store.part("background")
        if not store.database.is_outdated() or store.recipe()[0] not in _DEFAULTS:
            return stored
    from speakerid.recipes.passphrase.background import upgrade_background

    return pack(upgrade_background(unpack(stored)))


def migrate(store: Store, recipe: Recipe) -> Store:
    """Return the store in today's format. A file that cannot be changed is migrated in memory."""
    if store.database.is_writable():
        store.change(lambda: _remake(store, recipe))
        return store
    with closing(store.database):
        copy = Store(store.database.in_memory())
    copy.change(lambda: _remake(copy, recipe))
    copy.database.forbid_writing()
    return copy


def _remake(store: Store, recipe: Recipe) -> None:
    # Another process may have had its turn first.
    if store.database.is_outdated():
        settings = json.dumps(current_recipe(store)[1], sort_keys=True).encode()
        parts = {"settings": settings, "background": current_background(store)}
        remake_everything(store, recipe, parts)
