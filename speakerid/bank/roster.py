"""What a process keeps in memory of a bank, and how it keeps up with changes."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from speakerid.bank.calibration import CALIBRATION_PART, CalibratedGallery, Calibration
from speakerid.recipes.base import Arrays, Gallery, Model, Recipe
from speakerid.recipes.searching import SearchingGallery
from speakerid.store.blobs import DamagedError, unpack
from speakerid.store.tables import GARBLED, Store

KEY_TYPE = np.dtype("<u8")
_CACHED_DETAILS = 1024

Answer = TypeVar("Answer")


class StaleError(Exception):
    """The bank changed under a snapshot. Take a new one and try again."""


@dataclass(frozen=True)
class Snapshot:
    """The speakers at one moment. It never changes, so threads score against it without a lock."""

    names: list[str]
    rows: dict[str, int]
    gallery: Gallery | None
    """None if there are no speakers."""
    searching: SearchingGallery | None
    """The gallery, if it can search for phrases."""


class Roster:
    """The model and everyone's keys. After a change, it reads only what is new."""

    def __init__(self, store: Store, recipe: Recipe) -> None:
        self._store = store
        self._recipe = recipe
        # The store's `reading` guards all that follows. Each is replaced in a single assignment,
        # with the fit or revision that it belongs to, so that Ctrl-C cannot leave it half updated.
        self._model: tuple[int, Model] | None = None
        self._keys: _Keys | None = None
        self._snapshot: tuple[int, Snapshot] | None = None

    @functools.cached_property
    def background(self) -> Arrays:
        """What the bank knew before anyone enrolled."""
        with self._store.reading():
            return unpack(self._store.part("background"))

    def model(self) -> Model:
        """Return the bank's present model."""
        with self._store.reading():
            fit = self._store.state().fit
            if self._model is None or self._model[0] != fit:
                learnt = unpack(self._store.part("learnt"))
                self._model = fit, self._recipe.model(self.background, learnt)
            return self._model[1]

    def consult(self, question: Callable[[Snapshot], Answer]) -> Answer:
        """Put a question to the bank's present speakers, and again if they change meanwhile."""
        snapshot = None
        while True:
            snapshot = self.snapshot(stale=snapshot)
            with suppress(StaleError):
                return question(snapshot)

    def snapshot(self, *, stale: Snapshot | None = None) -> Snapshot:
        """Return the bank's present speakers. `stale` is the snapshot that raised StaleError."""
        with self._store.reading():
            revision, fit, _ = self._store.state()
            if self._snapshot is None or self._snapshot[0] != revision:
                self._snapshot = None
                if self._keys is None or self._keys.fit != fit:
                    self._keys = _Keys.nobody(self._store, fit)
                keys = self._keys = self._keys.updated(self._store)
                gallery = self.model().gallery(keys.matrix, keys.detail) if keys.ids else None
                if gallery and (stored := self._store.optional_part(CALIBRATION_PART)):
                    correction = Calibration(**unpack(stored)).for_size(len(keys.ids))
                    gallery = CalibratedGallery(gallery, correction)
                searching = gallery if isinstance(gallery, SearchingGallery) else None
                rows = {name: row for row, name in enumerate(keys.names)}
                self._snapshot = revision, Snapshot(keys.names, rows, gallery, searching)
            if self._snapshot[1] is stale:
                raise DamagedError("a voiceprint is missing")
            return self._snapshot[1]


@dataclass(frozen=True)
class _Keys:
    """Voiceprints of one fit, in the order of the speakers' ids."""

    fit: int
    ids: list[int]
    names: list[str]
    buffer: NDArray[np.uint64]
    """The keys, then spare rows, which a successor may fill without disturbing this one."""
    read_detail: Callable[[int, str], Arrays]

    @classmethod
    def nobody(cls, store: Store, fit: int) -> "_Keys":
        @functools.lru_cache(_CACHED_DETAILS)
        def read_detail(speaker: int, name: str) -> Arrays:
            with store.reading():
                detail = store.detail(speaker, name, fit=fit)
                if detail is None:
                    raise StaleError
                return unpack(detail)

        return cls(fit, [], [], np.empty((0, 0), np.uint64), read_detail)

    @property
    def matrix(self) -> NDArray[np.uint64]:
        return self.buffer[: len(self.ids)]

    def detail(self, row: int) -> Arrays:
        return self.read_detail(self.ids[row], self.names[row])

    def updated(self, store: Store) -> "_Keys":
        """Append those who are new in the store, and drop those who have gone."""
        total = store.count()
        ids, names, buffer = self.ids.copy(), self.names.copy(), self.buffer
        for speaker, name, key in store.keys(after=ids[-1] if ids else 0):
            row, vector = len(ids), np.frombuffer(key, KEY_TYPE)
            if row == len(buffer):
                buffer = _with_room(buffer, max(row, total), len(vector))
            buffer[row] = vector
            ids.append(speaker)
            names.append(name)
        if len(ids) != total:
            kept = np.isin(ids, store.ids())
            buffer = buffer[: len(ids)][kept]
            ids, names = list(compress(ids, kept)), list(compress(names, kept))
        if len(ids) != total:
            raise DamagedError(GARBLED)
        return _Keys(self.fit, ids, names, buffer, self.read_detail)


def _with_room(full: NDArray[np.uint64], rows: int, width: int) -> NDArray[np.uint64]:
    buffer = np.empty((rows + rows // 4 + 1, width), np.uint64)
    if len(full):
        buffer[: len(full)] = full
    return buffer
