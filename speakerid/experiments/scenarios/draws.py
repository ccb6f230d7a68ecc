"""The scenarios, each as many seeded banks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from speakerid.experiments.devices import NOISY_DB, Surroundings
from speakerid.experiments.scenarios.sites import Draw, Member, Site, draw

HOUSEHOLD_SIZES = (1, 2, 3, 5)
CROWD = 20
GROWTH = "Growth"

_IMPOSTORS = 40
_LEAST_OUTSIDERS = 4
_DEVICE_SIZES = (1, 3)
_VICTIMS = 8
_FIRST_MEMBERS = 8


def scenario_draws(
    site: Site, *, beside: Site | None, surroundings: Surroundings, draws: int
) -> Iterator[Draw]:
    """Yield `draws` banks of each small kind and fewer large ones, as far as there are people.

    `beside` holds people who say something else.
    """
    room = len(site.takes) - _LEAST_OUTSIDERS

    def repeats(kind: int, size: int, cost: int = 1) -> Iterator[np.random.Generator]:
        count = -(-draws // cost) if size <= room else 0
        return (np.random.default_rng([kind, size, number]) for number in range(count))

    for size in HOUSEHOLD_SIZES:
        for rng in repeats(0, size):
            yield draw(f"Household of {size}", site.pick(size, rng), rng, impostors=_IMPOSTORS)
    for rng in repeats(1, 2, cost=3) if beside else ():
        two = site.pick(2, rng)
        crowd = beside.pick(CROWD, rng, besides=two) if beside else []
        yield draw("Own phrase", two + crowd, rng, impostors=2 * _IMPOSTORS, victims=2)
    for size in _DEVICE_SIZES:
        for rng in repeats(2, size, cost=2):
            members = site.at(surroundings.device(rng, NOISY_DB)).pick(size, rng)
            yield draw(f"{size} at one noisy device", members, rng, impostors=_IMPOSTORS // 2)
    for rng in repeats(3, CROWD, cost=12):
        members = [
            Member(name, site.at(surroundings.device(rng, NOISY_DB)))
            for name, _ in site.pick(CROWD, rng)
        ]
        yield draw("Victim's room", members, rng, impostors=_IMPOSTORS // 2, victims=_VICTIMS)
    for rng in repeats(4, CROWD, cost=20):
        grown = draw(
            GROWTH, site.pick(CROWD, rng), rng, impostors=_IMPOSTORS, victims=_FIRST_MEMBERS
        )
        yield replace(grown, grows_from=_FIRST_MEMBERS)
