"""Scoring a trial list. Each file is decoded once, and no trial's score depends on another's."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from speakerid.audio import load_audio
from speakerid.errors import AudioError
from speakerid.executor import Executor
from speakerid.features.endpoints import find_speech
from speakerid.features.envelope import Envelope
from speakerid.network.network import WithEmbedding, shared_network
from speakerid.progress import Progress, quietly
from speakerid.recipes import make_recipe
from speakerid.recipes.base import Arrays
from speakerid.recipes.fused.embeddings import Embeddings
from speakerid.recipes.likelihood import log_likelihood_ratios, network_gain
from speakerid.recipes.passphrase import PassphraseRecipe
from speakerid.recipes.passphrase.background import load_background
from speakerid.recipes.passphrase.model import envelopes
from speakerid.recipes.passphrase.trials import Probe
from speakerid.recipes.passphrase.voices import Voices
from speakerid.reporting import metrics
from speakerid.store.blobs import pack, unpack
from speakerid.store.spool import open_spool
from speakerid.trials.lists import TrialList

Item = TypeVar("Item")
Result = TypeVar("Result")

PER_TASK = 64
_MODELS_AT_ONCE = 32  # Their unpacked vectors then stay in the processor's cache.


@dataclass(frozen=True)
class System:
    """What is scored, in a form that can be sent to workers."""

    recipe: str
    background: Path | None = None
    embedder: str | None = None


@dataclass(frozen=True)
class Scores:
    """A natural log-likelihood ratio for each trial."""

    llrs: NDArray[np.float64]
    """0, which favours neither side, for a trial that has no speech to compare."""
    unscored: int
    problems: list[str]
    """The files without usable speech."""


@dataclass(frozen=True)
class Figures:
    """The last four are None unless the list has both kinds of trial."""

    trials: int
    unscored: int
    eer: float | None = None
    min_dcf: float | None = None
    cllr: float | None = None
    min_cllr: float | None = None


def score_trials(
    trials: TrialList, system: System, executor: Executor, progress: Progress, *, beside: Path
) -> Scores:
    """Score every trial. Features that outgrow memory wait in a nameless file `beside` a path.

    Raises AudioError, naming each, if any files cannot be read.
    """
    scorer = _Scorer(system, progress)

    def run(
        stage: str, task: Callable[..., list[Result]], items: Any, count: int
    ) -> Iterator[Result]:
        done = 0
        for results in executor.map(partial(task, system), _batches(items)):
            yield from results
            progress(stage, done := done + len(results), count)

    problems, unreadable = [], []
    with open_spool(beside) as spool:
        for file, found in enumerate(run("Reading", _read, trials.files, len(trials.files))):
            spool[str(file)] = [found] if isinstance(found, bytes) else []
            if isinstance(found, AudioError):
                unreadable.append(f"\n  {found}")
            elif isinstance(found, str):
                problems.append(found)
        if unreadable:
            raise AudioError("some recordings cannot be read:" + "".join(unreadable))
        takes = ([take for file in own for take in spool[str(file)]] for own in trials.model_files)
        models = list(run("Making models", _enrol, takes, len(trials.model_files)))

        voice = np.full(len(trials.model), np.nan)
        is_enrolled = np.array([bool(model) for model in models])
        order = np.flatnonzero(is_enrolled[trials.model])
        files = trials.test_file[trials.test[order]]
        by_file = np.argsort(files, kind="stable")
        tested, starts = np.unique(files[by_file], return_index=True)
        groups = zip(tested, np.split(order[by_file], starts[1:]), strict=False)
        for done, (file, places) in enumerate(groups, 1):
            for probe in map(unpack, spool[str(file)]):
                voice[places] = scorer.scores(probe, [models[m] for m in trials.model[places]])
            progress("Scoring", done, len(tested))
    llrs = log_likelihood_ratios(voice, scorer.gain)
    return Scores(llrs, int(np.isnan(voice).sum()), problems)


def measure_scores(scores: Scores, is_target: NDArray[np.bool_] | None, prior: float) -> Figures:
    """Return a list's figures, with minDCF at this `prior` chance of a target."""
    llrs = scores.llrs
    if is_target is None or is_target.all() or not is_target.any():
        return Figures(len(llrs), scores.unscored)
    return Figures(
        len(llrs),
        scores.unscored,
        metrics.equal_error_rate(llrs, is_target),
        metrics.min_dcf(llrs, is_target, prior),
        metrics.cllr(llrs, is_target),
        metrics.min_cllr(llrs, is_target),
    )


class _Scorer:
    """The recogniser with no bank behind it, so that its calibrator has only the prior."""

    def __init__(self, system: System, progress: Progress = quietly) -> None:
        self._recipe = cast(PassphraseRecipe, make_recipe(system.recipe, {}))
        background = (
            load_background(system.background)
            if system.background
            else self._recipe.default_background()
        )
        self._voices = Voices(self._recipe, background, {})
        self.network = shared_network(system.embedder, progress) if system.embedder else None
        self.gain = network_gain(self._recipe, self.network)
        self._embeddings = self.network and Embeddings(self.network.scale, self._voices, {})

    def read(self, path: Path) -> bytes | str | AudioError:
        """Return a file's features, or why it has no speech, or why it cannot be read."""
        try:
            speech = find_speech(load_audio(path))
            if speech.problem:
                return f"{path}: {speech.problem}"
            features = self._recipe.features(speech)
        except AudioError as error:
            return error
        return pack(WithEmbedding(features, self.network, speech) if self.network else features)

    def enrol(self, packed: Sequence[bytes]) -> Arrays:
        """Return a speaker's detail, which is empty if there are no takes."""
        if not (takes := list(map(unpack, packed))):
            return {}
        own = envelopes(takes)
        detail = self._voices.detail(own, self._voices.profile(own))
        return self._embeddings.detail(takes, detail) if self._embeddings else detail

    def scores(self, probe: Arrays, details: Sequence[Arrays]) -> NDArray[np.float64]:
        envelope = Envelope.from_arrays(probe)
        shared = np.minimum([int(detail["bands"]) for detail in details], envelope.bands)
        scores = np.empty(len(details))
        for bands in np.unique(shared).tolist():
            reading = Probe(self._voices, envelope, bands)
            for places in _batches(np.flatnonzero(shared == bands).tolist(), _MODELS_AT_ONCE):
                scores[places] = reading.scores([details[place] for place in places])
        return self._embeddings.fuse(probe, details, scores) if self._embeddings else scores


def _read(system: System, paths: Sequence[Path]) -> list[bytes | str | AudioError]:
    return list(map(_Scorer(system).read, paths))


def _enrol(system: System, speakers: Sequence[Sequence[bytes]]) -> list[Arrays]:
    return list(map(_Scorer(system).enrol, speakers))


def _batches(items: Iterable[Item], size: int = PER_TASK) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])
