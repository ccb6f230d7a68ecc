"""Who enrols with which recordings, and which recordings are then tried against them."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from speakerid.errors import ManifestError
from speakerid.manifest import Row, natural_order
from speakerid.names import clean_name

OUTSIDERS = 20
"""Test rows of other people that are tried against each small bank."""


@dataclass(frozen=True)
class Protocol:
    """Enrolment takes by speaker, and probes, each of which has a role."""

    enrolment: dict[str, list[Row]]
    probes: list[Row]
    split: str
    """How the roles were given out, in words."""

    @classmethod
    def from_rows(cls, rows: Sequence[Row], *, enroll_sessions: int, enroll_takes: int) -> Self:
        """Use the rows' roles; failing that their sessions; failing that their order."""
        rows = [dataclasses.replace(row, speaker=clean_name(row.speaker)) for row in rows]
        if any(row.role for row in rows):
            split = "The manifest gives each recording its role."
        elif any(row.session for row in rows):
            rows = _split_by_session(rows, enroll_sessions)
            first = (
                "session enrols" if enroll_sessions == 1 else f"{enroll_sessions} sessions enrol"
            )
            split = f"Each speaker's first {first}, and later sessions test."
        else:
            rows = _split_by_order(rows, enroll_takes)
            split = (
                f"Each speaker's first {enroll_takes} recordings enrol, or the first half if "
                "that is fewer, and the rest test. Takes from one sitting flatter a recogniser."
            )
        enrolment = _by_speaker([row for row in rows if row.role == "enroll"])
        protocol = cls(enrolment, [row for row in rows if row.role != "enroll"], split)
        protocol._check()
        return protocol

    @property
    def takes(self) -> dict[str, list[Path]]:
        """What `SpeakerBank.enroll_many` is given."""
        return {name: [row.path for row in rows] for name, rows in self.enrolment.items()}

    @property
    def enroll_rows(self) -> list[Row]:
        """Every speaker's enrolment rows."""
        return [row for rows in self.enrolment.values() for row in rows]

    def describe(self) -> str:
        """Say who and what was found, so that a misread corpus is noticed."""
        roles = Counter(row.role for row in (*self.enroll_rows, *self.probes))
        names = ", ".join([*self.enrolment][:3]) + (", ..." if len(self.enrolment) > 3 else "")
        counts = ", ".join(f"{count:,} {role}" for role, count in roles.items())
        return f"Speakers: {len(self.enrolment):,} ({names}). Recordings: {counts}. {self.split}"

    def _check(self) -> None:
        if problems := [
            f"\n  line {row.line}: {row.speaker} has a {row.role} row, but "
            + ("is enrolled" if row.role == "stranger" else "no enroll row")
            for row in self.probes
            if (row.role == "stranger") == (row.speaker in self.enrolment)
        ]:
            raise ManifestError("some roles contradict each other:" + "".join(problems))
        if not any(row.role == "test" for row in self.probes):
            raise ManifestError(f"no recording is left to test with. {self.split}")
        if len(everyone := {*self.enrolment, *(row.speaker for row in self.probes)}) < 2:
            raise ManifestError(
                "an experiment needs at least two speakers, and every recording is by "
                f"{everyone.pop()!r}; if that is a folder of speakers, give that folder"
            )

    def small_banks(self, size: int, draws: int) -> Iterator[Self]:
        """Yield seeded random banks of `size` speakers, none of them if nobody would be left out.

        Each is probed with its members' own rows, and with test rows of others as strangers.
        """
        tests = [row for row in self.probes if row.role == "test"]
        people = list(_by_speaker(tests))
        if len(people) <= size:
            return
        own = _by_speaker(self.probes)
        rng = np.random.default_rng(size)
        waiting: list[str] = []
        for _ in range(draws):
            # Dealing from a shuffled pack gives everyone a turn before anyone has a second.
            if len(waiting) < size:
                waiting = [people[index] for index in rng.permutation(len(people))]
            members = [waiting.pop() for _ in range(size)]
            others = [row for row in tests if row.speaker not in members]
            outsiders = [others[index] for index in rng.permutation(len(others))[:OUTSIDERS]]
            yield dataclasses.replace(
                self,
                enrolment={name: self.enrolment[name] for name in members},
                probes=[row for name in members for row in own[name]]
                + [dataclasses.replace(row, role="stranger") for row in outsiders],
            )


def _split_by_session(rows: Sequence[Row], count: int) -> list[Row]:
    if lacking := [f"\n  {row.path}" for row in rows if row.session is None]:
        raise ManifestError("other recordings have a session, but not these:" + "".join(lacking))
    first = {
        speaker: sorted({str(row.session) for row in own}, key=natural_order)[:count]
        for speaker, own in _by_speaker(rows).items()
    }
    return [_in_role(row, enrols=row.session in first[row.speaker]) for row in rows]


def _split_by_order(rows: Sequence[Row], count: int) -> list[Row]:
    return [
        _in_role(row, enrols=place < min(count, len(own) / 2))
        for own in _by_speaker(rows).values()
        for place, row in enumerate(own)
    ]


def _in_role(row: Row, *, enrols: bool) -> Row:
    return dataclasses.replace(row, role="enroll" if enrols else "test")


def _by_speaker(rows: Sequence[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.speaker].append(row)
    return dict(groups)
