"""Analyse many recordings on many workers, and report every one that cannot be read."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from numbers import Number
from os import PathLike
from typing import TypeVar

from speakerid.audio import Recording
from speakerid.errors import AudioError, ModelError, SettingsError
from speakerid.executor import Executor
from speakerid.progress import Progress, quietly
from speakerid.voice.copies import copy_profiles
from speakerid.voice.profile import profile
from speakerid.voice.surroundings import Surroundings
from speakerid.voice.vowel import Vowel, choose_band, read_vowel, within_band

Item = TypeVar("Item")
Result = TypeVar("Result")

_SMALLEST_CHUNK = 4
_CHUNKS_PER_WORKER = 16  # Few, since measured sounds travel with each.


def read_vowels(
    recordings: Iterable[Recording | Vowel],
    *,
    executor: Executor | None = None,
    progress: Progress = quietly,
) -> list[Vowel]:
    """Return each recording's vowel, or raise one AudioError that lists all that failed."""
    is_pair = isinstance(recordings, tuple) and any(isinstance(r, Number) for r in recordings)
    if is_pair or isinstance(recordings, str | bytes | PathLike) or hasattr(recordings, "read"):
        raise SettingsError("expected a list of recordings and got one; write [recording]")
    results = _each(_read, list(recordings), executor, partial(progress, "Reading recordings"))
    if failures := [str(result) for result in results if isinstance(result, AudioError)]:
        raise AudioError("\n".join(failures))
    return [result for result in results if isinstance(result, Vowel)]


def analyse_vowels(
    vowels: list[Vowel],
    bands: Sequence[int],
    *,
    copies: Surroundings | None = None,
    widest_only: bool = False,
    executor: Executor | None = None,
    progress: Progress = quietly,
) -> list[Vowel]:
    """The vowels, with the profiles that models of these bands will ask for already made.

    This only shares the work among workers. `copies` adds the copies through those surroundings,
    and `widest_only` keeps to the band in which each vowel would be classified.
    """
    analyse = partial(_analyse, bands, copies, widest_only)
    return _each(analyse, vowels, executor, partial(progress, "Analysing recordings"))


def refuse_silence(vowels: list[Vowel]) -> None:
    """A voice too rough to have a pitch is worth learning from. A dead microphone is not."""
    if silent := [vowel.name for vowel in vowels if not vowel.samples.any()]:
        raise ModelError("\n".join(f"{name}: it is silent; leave it out" for name in silent))


def _read(recording: Recording | Vowel) -> Vowel | AudioError:
    try:
        return read_vowel(recording)
    except AudioError as error:
        return error


def _analyse(
    bands: Sequence[int], copies: Surroundings | None, widest_only: bool, vowel: Vowel
) -> Vowel:
    for top in [choose_band(vowel, bands)] if widest_only else bands:
        profile(within_band(vowel, top), top)
        if copies:
            copy_profiles(within_band(vowel, top), top, copies)
    return vowel


def _each(
    function: Callable[[Item], Result],
    items: list[Item],
    executor: Executor | None,
    progress: Callable[[int, int], None],
) -> list[Result]:
    executor = executor or Executor()
    size = max(_SMALLEST_CHUNK, len(items) // (_CHUNKS_PER_WORKER * executor.workers))
    chunks = (items[first : first + size] for first in range(0, len(items), size))
    results: list[Result] = []
    for chunk in executor.map(partial(_apply, function), chunks):
        results += chunk
        progress(len(results), len(items))
    return results


def _apply(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return [function(item) for item in items]
