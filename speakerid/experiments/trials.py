"""The work that workers do. It goes through SpeakerBank alone, as a user's code would."""

import contextlib
import time
import uuid
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from speakerid.audio import Recording, load_audio
from speakerid.bank import SpeakerBank
from speakerid.errors import AudioError, EnrolmentError
from speakerid.experiments.degrade import degrade
from speakerid.experiments.protocol import Protocol
from speakerid.experiments.spec import System
from speakerid.manifest import Row, fingerprint
from speakerid.network.network import Network, shared_network
from speakerid.progress import Progress, quietly
from speakerid.recipes import make_recipe
from speakerid.recipes.likelihood import network_gain

NOBODY = -1


@dataclass(frozen=True)
class Enrolled:
    """A bank that is ready for probes."""

    path: Path
    seconds: float
    left_out: list[str]
    """Speakers with no usable take. Their test rows count as errors."""
    embedder: str | None
    components: list[float]
    """The mean number of live Gaussians in each state, for the paper's recipe."""


@dataclass(frozen=True)
class Trials:
    """A bank's answers. Rows are probes; columns, and the numbers that name them, are speakers."""

    speaker: NDArray[Any]
    role: NDArray[Any]
    own: NDArray[np.intp]
    """The column of the person who spoke, or NOBODY."""
    scores: NDArray[np.float64]
    """Voice scores; -inf where there was no candidate, and NaN for a trial that is left out."""
    phrases: NDArray[np.float32]
    """Phrase scores, or NaN."""
    gain: NDArray[np.float64]
    """For each probe, its bank's `network_gain`."""
    verified: NDArray[np.bool_]
    named: NDArray[np.intp]
    reason: NDArray[Any]
    seconds: NDArray[np.float64]

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        """Stack the probes of banks of one size."""
        parts = list(parts)
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def of_role(self, role: str) -> Self:
        """Keep the probes of one role."""
        return self.where(self.role == role)

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        """Keep the chosen probes."""
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def best(self) -> NDArray[np.intp]:
        """Each probe's best candidate whatever the threshold, or NOBODY."""
        scores = np.fmax(self.scores, -np.inf)
        return np.where(np.isfinite(scores).any(axis=1), scores.argmax(axis=1), NOBODY)


def fingerprints(paths: Sequence[Path]) -> list[Hashable | AudioError]:
    """Return each recording's fingerprint, or why it cannot be decoded here."""
    found: list[Hashable | AudioError] = []
    for path in paths:
        try:
            found.append(fingerprint(path))
        except AudioError as error:
            found.append(error)
    return found


def enrol(
    system: System,
    takes: dict[str, list[Path]],
    folder: Path,
    *,
    one_by_one: bool = False,
    progress: Progress = quietly,
) -> Enrolled:
    """Make a bank in `folder`."""
    # A task that runs again after its worker died must not meet its own half-made bank.
    path = folder / f"{uuid.uuid4().hex}.db"
    started = time.perf_counter()
    with new_bank(system, path) as bank:
        if one_by_one:
            for name, recordings in takes.items():
                with contextlib.suppress(EnrolmentError):
                    bank.enroll(name, recordings)
        else:
            bank.enroll_many(takes, progress=progress)
        seconds = time.perf_counter() - started
        present = set(bank.speakers)
        left_out = [name for name in takes if name not in present]
        return Enrolled(path, seconds, left_out, bank.embedder, _components(bank, system))


def probe(
    path: Path,
    speakers: Sequence[str],
    probes: Sequence[Row],
    *,
    embedder: str | None = None,
    seeds: range | None = None,
) -> Trials:
    """Try the probes against the bank at `path`. With a seed for each, degrade them first."""
    with SpeakerBank(path, embedder=_network(embedder), create=False) as bank:
        return _try(bank, speakers, probes, seeds)


def enrol_and_probe(system: System, protocol: Protocol) -> Trials:
    """Run a protocol that is small enough for one task and a bank in memory."""
    with new_bank(system, None) as bank:
        bank.enroll_many(protocol.takes)
        return _try(bank, list(protocol.takes), protocol.probes, None)


def new_bank(system: System, path: Path | None, progress: Progress = quietly) -> SpeakerBank:
    """Open an empty bank with the system's recipe, background and network."""
    recipe = make_recipe(system.recipe, system.settings)
    return SpeakerBank(
        path,
        recipe=recipe,
        background=system.background,
        embedder=_network(system.embedder, progress),
    )


def _network(embedder: str | None, progress: Progress = quietly) -> Network | None:
    return None if embedder is None else shared_network(embedder, progress)


def _try(
    bank: SpeakerBank, speakers: Sequence[str], probes: Sequence[Row], seeds: range | None
) -> Trials:
    column: dict[str | None, int] = {name: index for index, name in enumerate(speakers)}
    trials = Trials(
        speaker=np.array([row.speaker for row in probes], object),
        role=np.array([row.role for row in probes], object),
        own=np.array([column.get(row.speaker, NOBODY) for row in probes]),
        scores=np.full((len(probes), len(speakers)), -np.inf),
        phrases=np.full((len(probes), len(speakers)), np.nan, np.float32),
        gain=np.full(len(probes), network_gain(bank.recipe, _network(bank.embedder))),
        verified=np.zeros((len(probes), len(speakers)), bool),
        named=np.empty(len(probes), np.intp),
        reason=np.empty(len(probes), object),
        seconds=np.empty(len(probes)),
    )
    for index, row in enumerate(probes):
        recording = row.path if seeds is None else _degraded(row.path, seeds[index])
        started = time.perf_counter()
        found = bank.identify(recording, top=len(speakers))
        trials.seconds[index] = time.perf_counter() - started
        trials.named[index] = column.get(found.speaker, NOBODY)
        trials.reason[index] = found.reason
        scored = [column[candidate.name] for candidate in found.candidates]
        trials.scores[index, scored] = [candidate.score for candidate in found.candidates]
        trials.phrases[index, scored] = [candidate.phrase_score for candidate in found.candidates]
        trials.verified[index, scored] = [candidate.verified for candidate in found.candidates]
    return trials


def _degraded(path: Path, seed: int) -> Recording:
    # At the file's own rate, so that noise does not fill a band that a telephone lacks.
    audio = load_audio(path, rate=None)
    return degrade(audio.samples, audio.rate, np.random.default_rng(seed)), audio.rate


def _components(bank: SpeakerBank, system: System) -> list[float]:
    if system.recipe != "paper" or not len(bank):
        return []
    weights = (bank.voiceprint(name).detail["weights"] for name in bank.speakers)
    return np.mean([np.count_nonzero(states, axis=1) for states in weights], axis=0).tolist()
