"""Noticing a recording that is offered under a second name."""

import hashlib
from collections.abc import Container

from speakerid.store.tables import Store


class TakeOwners:
    """Knows whose each take is, in the bank and so far in one enrolment."""

    def __init__(self, store: Store, *, replaced: Container[str] = ()) -> None:
        self._store, self._replaced = store, replaced
        self._offered: dict[bytes, str | None] = {}

    def claim(self, features: bytes, name: str | None) -> str | None:
        """Note that a take is offered for `name`, and return someone else who has it."""
        first = self._offered.setdefault(hashlib.sha256(features).digest(), name)
        if first != name:
            return first
        holder = self._store.holder(features, other_than=name)
        return None if holder is None or holder in self._replaced else holder
