"""Measuring what impostors score, on background speakers whom the models have not heard."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import through_one_microphone
from speakerid.features.envelope import WIDE
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import Vectors, unit
from speakerid.recipes.passphrase.cohort import student_to_normal
from speakerid.recipes.passphrase.general import ANY_PROBE, COPIES, General, Impostors
from speakerid.recipes.passphrase.population import Population, learn_population
from speakerid.recipes.passphrase.recipe import PassphraseRecipe
from speakerid.recipes.passphrase.scorer import fisher
from speakerid.recipes.passphrase.space import Space, Speaker, View, fit_space

LEAST_GROUP = 10
"""Speakers who must share a phrase before it can be used for calibration."""

_LEAST_FREE_SPEAKERS = 40
_FOLDS = 2
_MATCHED_RATE = 0.01
_TAIL_RATES = np.array([1e-2, 3e-3, 1e-3])
_TAIL_SPEAKERS = 30
_TAIL_FOLDS = 4


@dataclass(frozen=True)
class Talker:
    """One background speaker's takes of one phrase, or of free speech."""

    name: str
    phrase: str | None
    takes: Speaker


def phrase_groups(talkers: Sequence[Talker]) -> dict[str, list[Talker]]:
    """Return those who say each phrase that enough people say."""
    groups = defaultdict(list)
    for talker in talkers:
        if talker.phrase:
            groups[talker.phrase].append(talker)
    return {phrase: group for phrase, group in sorted(groups.items()) if len(group) >= LEAST_GROUP}


def general_impostors(
    talkers: Sequence[Talker], bands: int, components: int, rank: int
) -> dict[str, NDArray[np.float64]]:
    """Return `Impostors` of each kind that the talkers offer.

    Each fold leaves out some phrases and some free speakers. Everyone in a trial is put through
    the same microphone, as at a shared door.
    """
    repeating = [talker for talker in talkers if len(talker.takes) > 1]
    groups = list(phrase_groups(repeating).values())
    free = [talker for talker in repeating if not talker.phrase]
    kinds = {}
    if len(groups) >= _FOLDS:
        kinds["phrase_impostors"] = groups
    if len(free) >= _LEAST_FREE_SPEAKERS:
        kinds["free_impostors"] = [free[fold::_FOLDS] for fold in range(_FOLDS)]
    if not kinds:
        return {}
    trials = defaultdict(list)
    for fold in range(_FOLDS):
        held_out = {kind: own[fold::_FOLDS] for kind, own in kinds.items()}
        unheard = {id(t) for own in held_out.values() for group in own for t in group}
        heard = [talker.takes for talker in talkers if id(talker) not in unheard]
        view = View(ANY_PROBE, bands, COPIES)
        space = Space(view, fit_space(view, heard, components, rank)[0])
        for kind, own in held_out.items():
            for group in own:
                trials[kind].append(_trials(space, group, bands))
    return {kind: np.array(_summarise(found)) for kind, found in trials.items()}


def population_tail(talkers: Sequence[Talker], background: Arrays) -> float | None:
    """Return the degrees of freedom of a Student's t whose tail covers impostors among peers.

    Most of each phrase's speakers make a bank, and the rest are its strangers, in turn.
    """
    settings = PassphraseRecipe(rank=100)
    general = General(WIDE, background, "phrase")
    scores = []
    for group in phrase_groups([talker for talker in talkers if len(talker.takes) > 1]).values():
        if len(group) < _TAIL_SPEAKERS:
            continue
        for fold in range(_TAIL_FOLDS):
            enrolled = [t.takes for at, t in enumerate(group) if at % _TAIL_FOLDS != fold]
            strangers = [take for talker in group[fold::_TAIL_FOLDS] for take in talker.takes[:2]]
            learnt = learn_population(settings, general, enrolled)
            scorer = Population(settings, general, learnt, tail=np.inf)
            alone = [general.detail(takes, one_phrase=True) for takes in enrolled]
            details = [own | scorer.detail(t, own) for t, own in zip(enrolled, alone, strict=True)]
            scores += [scorer.read([take]).scores(details) for take in strangers]
    if not scores:
        return None
    measured = np.quantile(np.concatenate(scores), 1 - _TAIL_RATES)
    allowed = [NormalDist().inv_cdf(1 - rate) for rate in _TAIL_RATES]
    covering = (n for n in range(100, 3, -1) if (student_to_normal(measured, n) <= allowed).all())
    return float(next(covering, 3))


class _Trials(NamedTuple):
    impostors: Vectors
    """Cosines of probes with other speakers."""
    lengths: Vectors
    """Of the speaker's vector in each of those."""
    repeats: Vectors
    """Cosines between two takes of one speaker."""
    frames: NDArray[np.intp]
    """Of speech in each take."""


def _trials(space: Space, group: Sequence[Talker], bands: int) -> _Trials:
    heard = through_one_microphone([t.takes[at].within(bands) for at in (0, -1) for t in group])
    placed = space.takes(heard[: len(group)])
    speakers = np.array([space.speaker(take[None]) for take in placed])
    probes = np.array([space.probe([take]) for take in heard[len(group) :]])
    others = ~np.eye(len(group), dtype=bool)
    lengths = np.broadcast_to(np.linalg.norm(speakers, axis=1), others.shape)
    repeats = np.vecdot(placed[:, 0], probes)
    frames = np.array([take.active.sum() for take in heard])
    return _Trials((probes @ unit(speakers).T)[others], lengths[others], repeats, frames)


def _summarise(trials: Sequence[_Trials]) -> Impostors:
    """Take the worst group's mean, and the spread of a normal with the same tail at 1%."""
    means = [float(np.mean(group.impostors * group.lengths)) for group in trials]
    cosines, lengths, repeats, frames = map(np.concatenate, zip(*trials, strict=True))
    own_means = np.repeat(means, [len(group.impostors) for group in trials])
    excess = float(np.quantile(fisher(cosines) - fisher(own_means / lengths), 1 - _MATCHED_RATE))
    spread = excess / NormalDist().inv_cdf(1 - _MATCHED_RATE)
    usual = lengths.mean(), frames.mean(), *np.quantile(repeats, [0.5, 0.75])
    return Impostors(max(means), spread, *usual)
