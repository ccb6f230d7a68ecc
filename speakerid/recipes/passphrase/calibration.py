"""Measuring what impostors score, on background speakers whom the models have not heard."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import through_one_microphone
from speakerid.features.envelope import WIDE, Envelope
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import unit
from speakerid.recipes.passphrase.general import ANY_PROBE, COPIES, General
from speakerid.recipes.passphrase.population import Population, learn_population, student_to_normal
from speakerid.recipes.passphrase.recipe import PassphraseRecipe
from speakerid.recipes.passphrase.space import Space, Speaker, View, fit_space

LEAST_GROUP = 10
"""Speakers who must share a phrase before it can be used for calibration."""

_FOLDS = 2
_MATCHED_RATE = 0.01
_TAIL_RATES = np.array([1e-2, 3e-3, 1e-3])
_TAIL_SPEAKERS = 30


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
    """Return the mean and spread of impostors' cosines, for each kind that the talkers offer.

    Each fold leaves out some phrases and some free speakers. Everyone in a trial is put through
    the same microphone, as at a shared door.
    """
    groups = list(phrase_groups(talkers).values())
    free = [talker for talker in talkers if not talker.phrase]
    kinds = {
        "phrase_impostors": groups if len(groups) >= _FOLDS else [],
        "free_impostors": [free[fold::_FOLDS] for fold in range(_FOLDS)] * (len(free) >= 40),
    }
    trials = defaultdict(list)
    for fold in range(_FOLDS * any(kinds.values())):
        held_out = {kind: own[fold::_FOLDS] for kind, own in kinds.items()}
        unheard = {id(t) for own in held_out.values() for group in own for t in group}
        heard = [talker.takes for talker in talkers if id(talker) not in unheard]
        view = View(ANY_PROBE, bands, COPIES)
        space = Space(view, fit_space(view, heard, components, rank)[0])
        for kind, own in held_out.items():
            for group in own:
                trials[kind].append(_impostor_cosines(space, group, bands))
    return {kind: _normal_bound(np.concatenate(found, axis=1)) for kind, found in trials.items()}


def population_tail(talkers: Sequence[Talker], background: Arrays) -> float | None:
    """Return the degrees of freedom of a Student's t whose tail covers impostors among peers.

    Each phrase's speakers make a bank, and their last takes are its probes.
    """
    settings = PassphraseRecipe(rank=100)
    general = General(WIDE, background, "phrase_impostors")
    scores = []
    for group in phrase_groups([talker for talker in talkers if len(talker.takes) > 1]).values():
        if len(group) >= _TAIL_SPEAKERS:
            enrolled = [talker.takes[:-1] for talker in group]
            learnt = learn_population(settings, general, enrolled)
            scorer = Population(settings, general, learnt, tail=np.inf)
            details = [(own := general.detail(t)) | scorer.detail(t, own) for t in enrolled]
            trials = np.array([scorer.read(talker.takes[-1]).scores(details) for talker in group])
            scores.append(trials[~np.eye(len(group), dtype=bool)])
    if not scores:
        return None
    measured = np.quantile(np.concatenate(scores), 1 - _TAIL_RATES)
    allowed = [NormalDist().inv_cdf(1 - rate) for rate in _TAIL_RATES]
    covering = (n for n in range(100, 3, -1) if (student_to_normal(measured, n) <= allowed).all())
    return float(next(covering, 3))


def _impostor_cosines(space: Space, group: Sequence[Talker], bands: int) -> NDArray[np.float32]:
    """Return two rows: each trial's cosine, and the length of the speaker's vector."""
    takes: list[Envelope] = [t.takes[at].within(bands) for at in (0, -1) for t in group]
    heard = through_one_microphone(takes)
    speakers = np.array([space.speaker([take]) for take in heard[: len(group)]])
    probes = np.array([space.probe(take) for take in heard[len(group) :]])
    others = ~np.eye(len(group), dtype=bool)
    lengths = np.broadcast_to(np.linalg.norm(speakers, axis=1), others.shape)
    return np.array([(probes @ unit(speakers).T)[others], lengths[others]])


def _normal_bound(trials: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the mean, and the spread of the normal that has the same tail at the default rate."""
    cosines, lengths = trials
    mean = np.mean(cosines * lengths)
    excess = np.quantile(cosines - mean / lengths, 1 - _MATCHED_RATE)
    return np.array([mean, excess / NormalDist().inv_cdf(1 - _MATCHED_RATE)], np.float64)
