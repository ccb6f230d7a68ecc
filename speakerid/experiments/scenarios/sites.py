"""Sites, which are people who say the same words at one device, and banks drawn from them."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from speakerid.audio import load_audio
from speakerid.experiments.devices import Device
from speakerid.experiments.protocol import Protocol

TELEPHONE_RATE = 8000


class Clip(NamedTuple):
    """Recordings, one after another, as a device hears them."""

    paths: tuple[Path, ...]
    device: Device | None = None
    rate: int | None = None
    """None keeps the file's own, so that noise does not fill a band that a telephone lacks."""

    def audio(self) -> tuple[NDArray[np.float32], int]:
        """Return the samples and their rate."""
        first = load_audio(self.paths[0], rate=self.rate)
        rest = [load_audio(path, rate=first.rate).samples for path in self.paths[1:]]
        samples = np.concatenate([first.samples, *rest])
        if self.device:
            rng = np.random.default_rng([self.device.seed, zlib.crc32(samples.tobytes())])
            samples = self.device.record(samples, first.rate, rng)
        return samples, first.rate


@dataclass(frozen=True, eq=False)
class Site:
    """Each person's takes and tests."""

    takes: dict[str, list[Clip]]
    tests: dict[str, list[Clip]]

    @classmethod
    def of(cls, protocol: Protocol) -> Self:
        """Take the people of a protocol who have tests."""
        tests = defaultdict(list)
        for row in protocol.probes:
            if row.role == "test":
                tests[row.speaker].append(Clip((row.path,)))
        takes = protocol.takes
        return cls({name: [Clip((path,)) for path in takes[name]] for name in tests}, dict(tests))

    def at(self, device: Device) -> Self:
        """Move everyone to a device."""
        return self._with(lambda clip: clip._replace(device=device))

    def by_telephone(self) -> Self:
        """Keep only the telephone's band."""
        return self._with(lambda clip: clip._replace(rate=TELEPHONE_RATE))

    def only(self, people: Collection[str]) -> Self:
        """Keep some people."""
        return type(self)({p: self.takes[p] for p in people}, {p: self.tests[p] for p in people})

    def pick(
        self, count: int, rng: np.random.Generator, *, besides: Sequence["Member"] = ()
    ) -> list["Member"]:
        """Return as many people as there are, up to `count`, who are not among `besides`."""
        taken = {member.name for member in besides}
        free = [name for name in self.takes if name not in taken]
        return [Member(free[at], self) for at in rng.permutation(len(free))[:count]]

    def _with(self, change: Callable[[Clip], Clip]) -> Self:
        takes, tests = (
            {name: list(map(change, clips)) for name, clips in people.items()}
            for people in (self.takes, self.tests)
        )
        return replace(self, takes=takes, tests=tests)


class Member(NamedTuple):
    """Someone who is enrolled, and where."""

    name: str
    site: Site


class Attempt(NamedTuple):
    """A probe, and whom it is tried against."""

    clip: Clip
    speaker: str
    claims: tuple[str, ...]


@dataclass(frozen=True)
class Draw:
    """One bank and its trials."""

    scenario: str
    takes: dict[str, list[Clip]]
    attempts: list[Attempt]
    grows_from: int | None = None
    """The size from which the rest join one by one."""


def draw(
    scenario: str,
    members: Sequence[Member],
    rng: np.random.Generator,
    *,
    impostors: int,
    victims: int | None = None,
) -> Draw:
    """Try the first `victims` members with their own tests, and with outsiders' at their site."""
    claims: dict[Site, list[str]] = defaultdict(list)
    for name, site in members[:victims]:
        claims[site].append(name)
    takes = {name: site.takes[name] for name, site in members}
    attempts = []
    for site, names in claims.items():
        attempts += [Attempt(clip, name, (name,)) for name in names for clip in site.tests[name]]
        others = [(clip, p) for p, clips in site.tests.items() if p not in takes for clip in clips]
        chosen = rng.permutation(len(others))[:impostors]
        attempts += [
            Attempt(clip, who, tuple(names)) for clip, who in (others[at] for at in chosen)
        ]
    return Draw(scenario, takes, attempts)
