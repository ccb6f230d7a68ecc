"""Changing who is enrolled, and deciding when the bank learns from its population again."""

import heapq
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from speakerid.bank.roster import KEY_TYPE, Roster
from speakerid.progress import Progress, quietly
from speakerid.recipes.base import Arrays, Recipe, RefreshingModel, Takes, Voiceprint
from speakerid.store.blobs import DamagedError, pack, unpack
from speakerid.store.spool import Spool, open_spool
from speakerid.store.tables import Refit, Store, fingerprint

# Refitting at each quarter of growth costs five times the last refit in all.
_GROWTH = 1.25


def apply_change(
    store: Store,
    roster: Roster,
    recipe: Recipe,
    *,
    takes: Spool,
    replacing: bool = False,
    removed: str | None = None,
    progress: Progress,
) -> None:
    """Within `Store.change`, give speakers new takes or remove one, refitting if that is due."""
    change = _Change(store, takes, removed, progress)
    limit = recipe.population_limit
    learnt_from = store.take_counts(only_learnt=True)
    must_forget = removed in learnt_from or (replacing and any(n in takes for n in learnt_from))
    refit = None
    if must_forget or len(learnt_from) < limit:
        population = change.population(limit)
        grown = sum(population.values()) >= _GROWTH * store.state().fitted_takes
        if must_forget or grown or len(population) == limit:
            refit = Refit(change.learn(recipe, roster.background, population), population)
    model = recipe.model(roster.background, unpack(refit.learnt)) if refit else roster.model()

    def voiceprint(name: str) -> Voiceprint:
        if name in takes or not isinstance(model, RefreshingModel):
            return model.voiceprint(change.takes_of(name))
        return model.refreshed(change.takes_of(name), unpack(store.voiceprint(name)[1]))

    change.commit(change.speakers() if refit else list(takes), voiceprint, refit)


def remake_everything(store: Store, recipe: Recipe, parts: Mapping[str, bytes]) -> None:
    """Within `Store.change`, replace some parts, and remake all else from the stored takes."""
    background = unpack(parts["background"])
    with open_spool(None) as nobody:
        change = _Change(store, nobody, None, quietly)
        population = change.population(recipe.population_limit)
        refit = Refit(change.learn(recipe, background, population), population, parts)
        model = recipe.model(background, unpack(refit.learnt))
        change.commit(
            change.speakers(), lambda name: model.voiceprint(change.takes_of(name)), refit
        )


@dataclass(frozen=True)
class _Change:
    """A bank as it will be, once some speakers have new takes or one has gone."""

    store: Store
    takes: Spool
    removed: str | None
    progress: Progress

    def speakers(self) -> dict[str, int]:
        counts = self.store.take_counts() | {name: self.takes.count(name) for name in self.takes}
        return {name: count for name, count in counts.items() if name != self.removed}

    def takes_of(self, name: str) -> Takes:
        packed = self.takes[name] if name in self.takes else self.store.takes(name)
        if not packed:
            raise DamagedError(f"the takes of {name!r} are missing")
        return [unpack(features) for features in packed]

    def population(self, limit: int) -> dict[str, int]:
        """Keep the members and fill up by a hash, as a list may be sorted by sex, site or date."""
        speakers, members = self.speakers(), self.store.take_counts(only_learnt=True)
        order = self.store.fingerprints() | {n: fingerprint(self.takes[n]) for n in self.takes}
        if lacking := speakers.keys() - order.keys():
            raise DamagedError(f"the takes of {min(lacking)!r} are missing")
        chosen = heapq.nsmallest(limit, speakers, key=lambda n: (n not in members, order[n]))
        return {name: speakers[name] for name in sorted(chosen, key=order.__getitem__)}

    def learn(self, recipe: Recipe, background: Arrays, population: Collection[str]) -> bytes:
        self.progress("Learning from the population", 0, 1)
        learnt = recipe.learn(background, [self.takes_of(name) for name in population])
        self.progress("Learning from the population", 1, 1)
        return pack(learnt)

    def commit(
        self, names: Collection[str], make: Callable[[str], Voiceprint], refit: Refit | None
    ) -> None:
        with open_spool(self.store.database.path) as voiceprints:
            for done, name in enumerate(names, 1):
                voiceprint = make(name)
                key = np.asarray(voiceprint.key, KEY_TYPE).tobytes()
                voiceprints[name] = key, pack(voiceprint.detail)
                self.progress("Making voiceprints", done, len(names))
            self.store.commit(
                takes=self.takes, voiceprints=voiceprints, removed=self.removed, refit=refit
            )
