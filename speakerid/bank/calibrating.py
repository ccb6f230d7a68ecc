"""Fitting a bank's own calibration to labelled recordings, and judging it on held-out people."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.audio import load_audio
from speakerid.bank.calibration import THRESHOLD, Calibration, Correction, Scores
from speakerid.bank.feedback import Recordings, each_recording
from speakerid.errors import ModelError
from speakerid.features.endpoints import find_speech
from speakerid.progress import Progress
from speakerid.recipes.base import Arrays, Recipe
from speakerid.reporting.metrics import Estimate, proportion

# With fewer, less than four pairs of people would decide where 1% of impostors pass.
FEWEST_PEOPLE = 20
MOST_PEOPLE = 1000

_HOUSEHOLD, _LARGEST_CROWD = 4, 64
_ROUNDS = 3  # ways in which the people are dealt into banks of more than one
_PROBES_PER_SIZE = 4000
# The mean of a normal's top 2.5% is its 1% point, and it is steadier than that quantile.
_TAIL, _SHOULDER = 0.025, 0.1
_PRIOR_SPREAD = 0.5  # how far the shipped threshold is from the best one, from corpus to corpus
_RESAMPLES = 50
_FOLDS, _REPEATS = 4, 5


@dataclass(frozen=True)
class HeldOutRates:
    """Shares from 0 to 1 at `verify`'s default threshold, in banks of one size."""

    size: int
    false_accepts_before: Estimate
    false_accepts_after: Estimate
    false_rejects_before: Estimate
    false_rejects_after: Estimate


class Trials(NamedTuple):
    """One value for each trial. People are numbered."""

    claimed: NDArray[np.intp]
    speaker: NDArray[np.intp]
    voice: Scores
    right_words: NDArray[np.bool_]
    """Whether the words would pass, were the voice to."""
    is_attempt: NDArray[np.bool_]
    """Whether an impostor seems to say the phrase. No other tells where the threshold must be."""

    def where(self, chosen: NDArray[Any]) -> "Trials":
        return Trials._make(column[chosen] for column in self)


def calibrate(
    recipe: Recipe,
    background: Arrays,
    takes: Mapping[str, Recordings],
    tests: Mapping[str, Recordings],
    progress: Progress,
) -> tuple[Calibration, list[HeldOutRates]]:
    """Try banks of these people's takes with everyone's tests. Raises ModelError for too few."""
    people = sorted({*takes, *tests})
    _check_count(len(takes), len(tests))
    if len(people) > MOST_PEOPLE:
        raise ModelError(f"calibration takes at most {MOST_PEOPLE:,} people; got {len(people):,}")
    enrolled, tested = {}, {}
    for person, name in enumerate(people):
        if own := _features(recipe, takes.get(name, [])):
            enrolled[person] = own
        if own := _features(recipe, tests.get(name, [])):
            tested[person] = own
        progress("Reading recordings", person + 1, len(people))
    _check_count(len(enrolled), len(tested.keys() & enrolled))

    sizes = [1, _HOUSEHOLD, min(len(enrolled) // 2, _LARGEST_CROWD)]
    corrections, rates = [], []
    for size in sizes:
        trials = try_banks(recipe, background, enrolled, tested, size, progress)
        if trials.is_attempt[trials.claimed != trials.speaker].mean() < 0.5:
            raise ModelError(
                "most of these people do not say each other's phrase, so they show nothing of "
                "impostors; calibrate with people who all say the same words"
            )
        corrections.append(fit_correction(trials))
        rates.append(_held_out_rates(trials, size))
    return Calibration(np.array(sizes, float), *np.transpose(corrections)), rates


def try_banks(
    recipe: Recipe,
    background: Arrays,
    enrolled: Mapping[int, Sequence[Arrays]],
    tested: Mapping[int, Sequence[Arrays]],
    size: int,
    progress: Progress,
) -> Trials:
    """Deal the people into banks. Only outsiders are impostors, since a bank knows its members."""
    rng = np.random.default_rng(size)
    deals = [rng.permutation([*enrolled]) for _ in range(_ROUNDS if size > 1 else 1)]
    banks = [deal[end - size : end] for deal in deals for end in range(size, len(deal) + 1, size)]
    probes = [(person, probe) for person, own in tested.items() for probe in own]
    found: list[Trials] = []
    for done, members in enumerate(banks, 1):
        outsiders = [at for at in rng.permutation(len(probes)) if probes[at][0] not in members]
        chosen = [probes[at] for at in outsiders[: -(-_PROBES_PER_SIZE // len(banks))]]
        chosen += [(person, probe) for person, probe in probes if person in members]
        found += _try_bank(recipe, background, {m: enrolled[m] for m in members}, chosen)
        progress(f"Trying banks of {size}", done, len(banks))
    return Trials(*map(np.concatenate, zip(*found, strict=True)))


def fit_correction(trials: Trials) -> Correction:
    """Return the correction, shrunk towards none as far as resampling the people unsettles it."""
    impostors = trials.where((trials.claimed != trials.speaker) & trials.is_attempt)
    order = np.argsort(-impostors.voice)
    claimed, speaker, voice, *_ = impostors.where(order)
    people = max(claimed.max(), speaker.max()) + 1
    counts = np.random.default_rng(0).poisson(1, (_RESAMPLES, people))
    doubt = np.var([_tail(voice, own[claimed] * own[speaker])[0] for own in counts])
    say = _PRIOR_SPREAD**2 / (_PRIOR_SPREAD**2 + doubt)
    top, shoulder = _tail(voice, np.ones(len(voice)))
    spread = (top - shoulder) / (THRESHOLD + NormalDist().inv_cdf(_SHOULDER))
    return Correction(say * (top - THRESHOLD), 1 + say * max(spread - 1, 0))


def _tail(falling: Scores, weights: NDArray[Any]) -> tuple[float, float]:
    """Return the mean of the top scores, and the score at the shoulder below them."""
    above = np.cumsum(weights) / max(weights.sum(), 1)
    in_tail = np.diff(np.minimum(above, _TAIL), prepend=0) / _TAIL
    return in_tail @ falling, np.interp(_SHOULDER, above, falling)


def _held_out_rates(trials: Trials, size: int) -> HeldOutRates:
    """Cross-validate: neither person in a trial is among those whose fit judges it."""
    rng = np.random.default_rng(0)
    people = max(trials.claimed.max(), trials.speaker.max()) + 1
    tried, passed = np.zeros((2, len(trials.voice)))
    for _ in range(_REPEATS):
        fold = rng.permutation(people) % _FOLDS
        for number in range(_FOLDS):
            one, other = fold[trials.claimed] == number, fold[trials.speaker] == number
            correction = fit_correction(trials.where(~one & ~other))
            tried += one & other
            passed += one & other & trials.right_words & (correction(trials.voice) >= THRESHOLD)
    passed_before = tried * (trials.right_words & (trials.voice >= THRESHOLD))
    target = trials.claimed == trials.speaker
    impostor = ~target & trials.is_attempt

    def rate(errors: Scores, chosen: NDArray[np.bool_]) -> Estimate:
        owners = trials.claimed[chosen]
        events, counts = (np.bincount(owners, column[chosen]) for column in (errors, tried))
        return proportion(events[counts > 0], np.flatnonzero(counts), counts[counts > 0])

    return HeldOutRates(
        size,
        rate(passed_before, impostor),
        rate(passed, impostor),
        rate(tried - passed_before, target),
        rate(tried - passed, target),
    )


def _try_bank(
    recipe: Recipe,
    background: Arrays,
    members: Mapping[int, Sequence[Arrays]],
    probes: Sequence[tuple[int, Arrays]],
) -> Iterator[Trials]:
    population = [*members.values()][: recipe.population_limit]
    model = recipe.model(background, recipe.learn(background, population))
    voiceprints = [model.voiceprint(takes) for takes in members.values()]
    keys = np.array([voiceprint.key for voiceprint in voiceprints])
    gallery, people = model.gallery(keys, lambda row: voiceprints[row].detail), np.array([*members])
    for speaker, probe in probes:
        found = gallery.compare(probe, top=len(members))
        claimed = people[found.rows]
        phrase = np.zeros(len(claimed)) if found.phrase is None else found.phrase
        fit = phrase if found.fit is None else found.fit
        trials = Trials(claimed, np.full(len(claimed), speaker), found.voice, fit >= 0, phrase >= 0)
        yield trials.where(claimed == speaker) if speaker in members else trials


def _features(recipe: Recipe, recordings: Recordings) -> list[Arrays]:
    found = (find_speech(load_audio(recording)) for recording in each_recording([recordings]))
    # As a dict, so that any embedding is made now and the audio can go.
    return [dict(recipe.features(speech)) for speech in found if not speech.problem]


def _check_count(enrolled: int, tested: int) -> None:
    if (people := min(enrolled, tested)) < FEWEST_PEOPLE:
        raise ModelError(
            f"calibration needs at least {FEWEST_PEOPLE} people with speech in both their takes "
            f"and their tests, and there are {people}; with fewer, the shipped thresholds are safer"
        )
