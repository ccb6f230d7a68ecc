"""The banks that the calibrator learns from: the scenarios' kinds, and harder ones between them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from speakerid.experiments.devices import NOISY_DB, QUIET_DB, Surroundings
from speakerid.experiments.protocol import Protocol
from speakerid.experiments.scenarios.sites import Clip, Draw, Member, Site, draw
from speakerid.manifest import Row, read_manifest
from speakerid.training.corpora import HELD_OUT_WORDS, training_rows

Item = TypeVar("Item")

ALIKE = ("one", "household", "crowd", "whole")
"""The kinds of bank in which peers are recorded as impostors are, with or without a device."""

_HOUSEHOLDS = 48
_DEVICES = 48
_PEOPLE_AT_DEVICE = 10
_TESTS_EACH = 3
_IMPOSTORS = 40
_STRANGERS = 250
_JOINED_WORDS = 3


@dataclass(frozen=True)
class Corpus:
    """Sites that are left out of a fit together, one for each phrase."""

    source: str
    """The corpus that the recordings come from."""
    sites: list[Site]
    has_phrases: bool = True
    is_narrow: bool = False


def read_corpora(data: Path) -> dict[str, Corpus]:
    """Return the protocols, and what the background has not heard of the training folder."""

    def protocol(*manifests: str) -> list[Site]:
        read = (read_manifest(data / manifest) for manifest in manifests)
        return [Site.of(Protocol.from_rows(r, enroll_sessions=1, enroll_takes=1)) for r in read]

    training = training_rows(data)
    words = _sites([row for row in training["commands"] if row.phrase in HELD_OUT_WORDS])
    dsp = _sites(training["dsp"])
    joined = [_joined(dsp[at : at + _JOINED_WORDS]) for at in range(0, len(dsp) - 2, _JOINED_WORDS)]
    return {
        "commands200": Corpus("commands200", protocol("commands200")),
        "words": Corpus("commands200", words),
        "crema60": Corpus("crema60", protocol("crema60")),
        "phone126": Corpus(
            "phone126", protocol("phone126/operator.csv", "phone126/wildfire.csv"), is_narrow=True
        ),
        "dsp": Corpus("dsp", dsp[::2]),
        "dsp joined": Corpus("dsp", joined),
        "dsp shuffled": Corpus("dsp", [_shuffled(dsp)], has_phrases=False),
        "libri31": Corpus("libri31", protocol("libri31"), has_phrases=False),
        "an4": Corpus("an4", _sites(training["an4"], takes=5), has_phrases=False),
    }


def training_draws(
    corpus: Corpus, others: Sequence[Site], surroundings: Surroundings, seed: int
) -> Iterator[Draw]:
    """Yield banks of a corpus. `others` are sites whose people say other words."""
    rng = np.random.default_rng(seed)

    def any_of(items: Sequence[Item]) -> Item:
        return items[int(rng.integers(len(items)))]

    def drawn(kind: str, members: Sequence[Member], victims: int | None = None) -> Draw:
        found = draw(kind, members, rng, impostors=_IMPOSTORS, victims=victims)
        # Some people give fewer takes than a protocol has.
        most = any_of([1, 2, 3, *[None] * 5])
        return replace(found, takes={name: own[:most] for name, own in found.takes.items()})

    def scattered(sites: Sequence[Site], count: int) -> list[Member]:
        members: list[Member] = []
        for at in rng.permutation(len(sites))[:count]:
            members += sites[at].pick(1, rng, besides=members)
        return members

    homes = [any_of(corpus.sites) for _ in range(_DEVICES)]
    devices = [
        _few(home, _PEOPLE_AT_DEVICE, rng).at(
            surroundings.device(rng, any_of([NOISY_DB] * 2 + [QUIET_DB]))
        )
        for home in homes
    ]
    for place, sites in (("", corpus.sites), (" at a device", devices)):
        for size in [1, 1, 2, 3, 5] * _HOUSEHOLDS:
            yield drawn(("household" if size > 1 else "one") + place, any_of(sites).pick(size, rng))
    for size in (6, 7, 8, 8, 10, 12, 12, 15, 18, 24):
        yield replace(
            drawn("crowd", any_of(corpus.sites).pick(size, rng)), grows_from=size - size // 6
        )
    for size in (6, 6, 7, 7):
        yield drawn("crowd at a device", any_of(devices).pick(size, rng))
    for site in (corpus.sites * 3)[:3]:
        # Members score lower for each other than strangers do, since the bank has learnt them.
        members = site.pick(len(site.takes) * 2 // 3, rng)
        everything = {name: site.tests[name] + own for name, own in site.takes.items()}
        tests = everything | {name: site.tests[name] for name, _ in members}
        whole = replace(site, tests=tests)
        yield draw("whole", [Member(name, whole) for name, _ in members], rng, impostors=_STRANGERS)

    for size in [2, 3, 4, 5] * 8 + [8, 12, 20, 20, 20]:
        yield drawn("own devices" if size > 5 else "few own devices", scattered(devices, size))
    for size in (6, 10, 12, 16, 20, 24):
        at = rng.integers(_DEVICES)
        away = devices[at].pick(1 + size // 8, rng)
        yield drawn("elsewhere", away + homes[at].pick(size, rng, besides=away), len(away))
    if corpus.has_phrases:
        for few, many in (
            [(1, 1), (1, 2), (2, 2), (1, 4)] * 8 + [(2, 6), (1, 12), (5, 12)] + [(2, 20)] * 7
        ):
            own = any_of(corpus.sites).pick(few, rng)
            other = any_of([site for site in (*others, *corpus.sites) if site is not own[0].site])
            kind = "own phrase" if many > 5 else "few own phrases"
            yield drawn(kind, own + other.pick(many, rng, besides=own), few)
        for size in (8, 16):
            own = any_of(corpus.sites).pick(1, rng)
            rest = [member for member in scattered(others, size) if member.name != own[0].name]
            yield drawn("own phrase", own + rest, 1)


def _few(site: Site, count: int, rng: np.random.Generator) -> Site:
    """Keep some people and some of their tests, since each clip at a device is new work."""
    few = site.only([member.name for member in site.pick(count, rng)])
    tests = {
        name: [own[at] for at in rng.permutation(len(own))[:_TESTS_EACH]]
        for name, own in few.tests.items()
    }
    return replace(few, tests=tests)


def _sites(rows: Sequence[Row], takes: int = 3) -> list[Site]:
    """Return a site for each phrase, of those who say it more than once."""
    phrases: dict[str | None, dict[str, list[Clip]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        phrases[row.phrase][row.speaker].append(Clip((row.path,)))
    sites = []
    for _, people in sorted(phrases.items()):
        cuts = {name: min(takes, len(own) - 1) for name, own in people.items() if len(own) > 1}
        cuts = dict([*cuts.items()][:60])
        tests = {name: people[name][cut:][:_TESTS_EACH] for name, cut in cuts.items()}
        sites.append(Site({name: people[name][:cut] for name, cut in cuts.items()}, tests))
    return sites


def _joined(words: Sequence[Site]) -> Site:
    """Return a site whose phrase is these sites' words, which shows what length alone does."""

    def join(parts: Sequence[dict[str, list[Clip]]]) -> dict[str, list[Clip]]:
        return {
            name: [
                Clip(tuple(c.paths[0] for c in clips))
                for clips in zip(*(p[name] for p in parts), strict=False)
            ]
            for name in parts[0]
            if all(name in part for part in parts)
        }

    return Site(join([word.takes for word in words]), join([word.tests for word in words]))


def _shuffled(words: Sequence[Site]) -> Site:
    """Return a site of free speech, in which nobody says any of these sites' words twice."""
    rng, takes, tests = np.random.default_rng(0), {}, {}
    for name in words[0].takes:
        paths = [word.takes[name][0].paths[0] for word in words if name in word.takes]
        strings = np.array_split(rng.permutation(len(paths)), 2 * _TESTS_EACH)
        clips = [Clip(tuple(paths[at] for at in string)) for string in strings]
        takes[name], tests[name] = clips[:_TESTS_EACH], clips[_TESTS_EACH:]
    return Site(takes, tests)
