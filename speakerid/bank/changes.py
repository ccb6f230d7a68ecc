"""Changing who is enrolled, and deciding when the bank learns from its population again."""

import heapq
import zlib

import numpy as np

from speakerid.bank.roster import KEY_TYPE, Roster
from speakerid.progress import Progress
from speakerid.recipes.base import Recipe, Takes
from speakerid.store.blobs import DamagedError, pack, unpack
from speakerid.store.spool import Spool, open_spool
from speakerid.store.tables import Refit, Store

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

    def takes_of(name: str) -> Takes:
        packed = takes[name] if name in takes else store.takes(name)
        if not packed:
            raise DamagedError(f"the takes of {name!r} are missing")
        return [unpack(features) for features in packed]

    def speakers_afterwards() -> dict[str, int]:
        counts = store.take_counts() | {name: takes.count(name) for name in takes}
        return {name: count for name, count in counts.items() if name != removed}

    limit = recipe.population_limit
    learnt_from = store.take_counts(only_learnt=True)
    must_forget = removed in learnt_from or (replacing and any(n in takes for n in learnt_from))
    refit = None
    if must_forget or len(learnt_from) < limit:
        speakers = speakers_afterwards()
        population = _choose_population(speakers, learnt_from, limit)
        grown = sum(population.values()) >= _GROWTH * store.state().fitted_takes
        if must_forget or grown or len(population) == limit:
            progress("Learning from the population", 0, 1)
            learnt = recipe.learn(roster.background, [takes_of(name) for name in population])
            progress("Learning from the population", 1, 1)
            refit = Refit(pack(learnt), population)

    if refit:
        model, names = recipe.model(roster.background, unpack(refit.learnt)), list(speakers)
    else:
        model, names = roster.model(), list(takes)
    with open_spool(store.database.path) as voiceprints:
        for done, name in enumerate(names, 1):
            voiceprint = model.voiceprint(takes_of(name))
            key = np.asarray(voiceprint.key, KEY_TYPE).tobytes()
            voiceprints[name] = key, pack(voiceprint.detail)
            progress("Making voiceprints", done, len(names))
        store.commit(takes=takes, voiceprints=voiceprints, removed=removed, refit=refit)


def _choose_population(
    speakers: dict[str, int], members: dict[str, int], limit: int
) -> dict[str, int]:
    """Keep the members and fill up by a hash, as a list may be sorted by sex, site or date."""
    chosen = heapq.nsmallest(
        limit, speakers, key=lambda name: (name not in members, zlib.crc32(name.encode()), name)
    )
    return {name: speakers[name] for name in sorted(chosen)}
