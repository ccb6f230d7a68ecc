"""Judging the takes that are offered for enrolment."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, compress
from numbers import Real
from typing import Any

from speakerid.audio import Recording, check_files_exist, load_parties, recording_name
from speakerid.bank.additions import Likeness, likeness
from speakerid.bank.owners import TakeOwners
from speakerid.bank.roster import Roster
from speakerid.errors import AudioError, EnrolmentError
from speakerid.features.endpoints import Speech, find_speech
from speakerid.recipes.base import Model, Recipe, Takes
from speakerid.recipes.searching import SearchingModel
from speakerid.results import TakeFeedback
from speakerid.store.blobs import pack, unpack

UNREADABLE = "unreadable"
CLIPPED = "clipped"
NOISY = "noisy"
UNLIKE = "unlike the other takes"
RIVAL = "sounds like another speaker"
PARTIES = "more than one voice"
DUPLICATE = "duplicate"
SHARED = "enrolled under another name"

ADVISED_TAKES = 3
MAX_TAKES = 1000

_CLIPPED_SHARE = 0.01  # of the samples from the first word to the last
_NOISY_SNR = 10.0  # dB

Recordings = Recording | Iterable[Recording]
Offer = tuple[TakeFeedback, bytes | None]
"""What a take shows by itself, and its features unless it is unusable."""


def each_recording(groups: Iterable[Recordings]) -> Iterator[Any]:
    """Flatten lists of recordings, in which a lone recording may stand for a list."""
    return chain.from_iterable(
        group if isinstance(group, Iterable) and not _is_lone(group) else [group]
        for group in groups
    )


def _is_lone(group: Iterable[Any]) -> bool:
    if isinstance(group, tuple):
        return len(group) == 2 and isinstance(group[1], Real)
    # An array or a data frame's column may hold paths.
    holds_text = getattr(getattr(group, "dtype", None), "kind", None) in ("O", "T", "U")
    if isinstance(group, Mapping) or (hasattr(group, "ndim") and not holds_text):
        return True  # a mistake, which `load_audio` explains once rather than for every item
    return isinstance(group, str | bytes | bytearray | memoryview) or hasattr(group, "read")


def check_take_count(count: int, name: str | None) -> None:
    """Refuse more takes than one speaker may have."""
    if count > MAX_TAKES:
        who = repr(name) if name else "a speaker"
        raise EnrolmentError(f"{who} would have more than the limit of {MAX_TAKES:,} takes")


def read_takes(
    groups: Iterable[Recordings], recipe: Recipe, model: Model, *, name: str | None = None
) -> Iterator[Offer]:
    """Read recordings one at a time. One that repeats the phrase gives a take for each saying."""
    count = 0
    for position, recording in enumerate(each_recording(groups)):
        check_take_count(count + 1, name)
        # A mistyped name is the caller's mistake, not a flaw of one take.
        check_files_exist([recording])
        offers = _read(recording, position, recipe, model)
        check_take_count(count := count + len(offers), name)
        yield from offers


def review_takes(
    offers: Iterable[Offer],
    held: list[bytes],
    roster: Roster,
    owners: TakeOwners,
    *,
    name: str | None = None,
    vetted: bool = False,
) -> tuple[list[TakeFeedback], list[bytes]]:
    """Return feedback on each take, and the features of those that the speaker should have.

    Those include any that are `held` already, so that a caller can safely retry an addition.
    `vetted` takes were kept together by another bank, so only held takes can speak against them.
    """
    feedback: list[TakeFeedback] = []
    positions: dict[bytes, int] = {}
    repeated: list[bytes] = []
    for position, (verdict, features) in enumerate(offers):
        if features in held:
            repeated.append(features)
        if features in positions or features in held:
            verdict = _as_duplicate(verdict)
        elif features is not None:
            positions[features] = position
            if owner := owners.claim(features, name):
                detail = f"{owner!r} has the same recording, so the two will be confused"
                verdict = _with_problem(verdict, SHARED, detail=detail)
        feedback.append(verdict)
    if vetted and not held:
        return feedback, list(positions)

    model = roster.model()
    old = [unpack(features) for features in held]
    new = {features: unpack(features) for features in positions}
    copied = model.copied_takes([*old, *new.values()])[len(held) :]
    for features in compress(new, copied):
        position = positions.pop(features)
        feedback[position] = _as_duplicate(feedback[position])

    takes = [new[features] for features in positions]
    added = [likeness(take, name, roster) if name and held else Likeness() for take in takes]
    odd, outvoted = [one.is_unlike for one in added], True
    if len(held) < 2:
        odd, outvoted = _odd_takes(old, takes, model)
    for position, is_odd, (_, rival) in zip(positions.values(), odd, added, strict=True):
        verdict = feedback[position]
        if rival:
            detail = verdict.detail or f"it seems to be {rival!r}"
            feedback[position] = _with_problem(verdict, RIVAL, used=False, detail=detail)
        elif is_odd:
            feedback[position] = _with_problem(verdict, UNLIKE, used=not outvoted)
    return feedback, repeated + [take for take, at in positions.items() if feedback[at].used]


def any_unreadable(feedback: list[TakeFeedback]) -> bool:
    """Say whether a recording could not be read at all."""
    return any(UNREADABLE in take.problems for take in feedback)


def more_takes_advised(feedback: list[TakeFeedback], total_takes: int) -> bool:
    """Say whether a speaker has few takes, not counting flawed new ones."""
    flawed = sum(take.used and bool(take.problems) for take in feedback)
    return total_takes - flawed < ADVISED_TAKES


def _read(recording: Recording, position: int, recipe: Recipe, model: Model) -> list[Offer]:
    name = recording_name(recording)
    label = f"take {position + 1}" if name == recording_name(b"") else name
    try:
        parties = [find_speech(party) for party in load_parties(recording)]
        speech, *others = [party for party in parties if not party.problem] or parties[:1]
        if speech.problem:
            return [(TakeFeedback(label, used=False, problems=(speech.problem,)), None)]
        if others:
            advice = "its channels differ, as in a call; enrol this speaker's channel alone"
            return [(TakeFeedback(label, used=False, problems=(PARTIES,), detail=advice), None)]
        takes = model.repeats(speech) if isinstance(model, SearchingModel) else [speech]
        parts = [f"{label}, part {part + 1}" for part in range(len(takes))]
        return [
            (TakeFeedback(part, True, tuple(_flaws(take))), pack(recipe.features(take)))
            for part, take in zip(parts if takes[1:] else [label], takes, strict=True)
        ]
    except AudioError as error:
        cause = str(error).removeprefix(f"{name}: ")
        return [(TakeFeedback(label, used=False, problems=(UNREADABLE,), detail=cause), None)]


def _as_duplicate(verdict: TakeFeedback) -> TakeFeedback:
    return TakeFeedback(verdict.recording, used=False, problems=(DUPLICATE,))


def _with_problem(verdict: TakeFeedback, problem: str, **changes: Any) -> TakeFeedback:
    return dataclasses.replace(verdict, problems=(*verdict.problems, problem), **changes)


def _odd_takes(held: Takes, new: Takes, model: Model) -> tuple[list[bool], bool]:
    """Return which new takes are unlike the rest, and whether the rest are a majority.

    Someone else's take would let them in, but without a majority nobody knows whose is whose.
    """
    if not new or len(held) + len(new) < 2:
        return [False] * len(new), False
    odd = model.odd_takes([*held, *new])
    if held and len(new) > 1:
        # Together, takes of the wrong words vouch for each other.
        for at, take in enumerate(new, len(held)):
            odd[at] = odd[at] or model.odd_takes([*held, take])[-1]
    return odd[len(held) :], 2 * sum(odd) < len(odd)


def _flaws(speech: Speech) -> Iterator[str]:
    if speech.audio.clipped * len(speech.audio.samples) > _CLIPPED_SHARE * len(speech.samples):
        yield CLIPPED
    if speech.snr < _NOISY_SNR:
        yield NOISY
