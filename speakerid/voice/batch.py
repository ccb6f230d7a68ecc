"""Analyse many recordings, and report every one that cannot be read."""

from collections.abc import Iterable
from numbers import Number
from os import PathLike

from speakerid.audio import Recording
from speakerid.errors import AudioError, SettingsError
from speakerid.executor import Executor
from speakerid.progress import Progress, quietly
from speakerid.voice.profile import profile
from speakerid.voice.vowel import Vowel, read_vowel, within_band

_CHUNK = 16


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
    items = list(recordings)
    chunks = (items[first : first + _CHUNK] for first in range(0, len(items), _CHUNK))
    results: list[Vowel | AudioError] = []
    for chunk in (executor or Executor()).map(_analyse, chunks):
        results += chunk
        progress("Analysing recordings", len(results), len(items))
    if failures := [str(result) for result in results if isinstance(result, AudioError)]:
        raise AudioError("\n".join(failures))
    return [result for result in results if isinstance(result, Vowel)]


def _analyse(recordings: list[Recording | Vowel]) -> list[Vowel | AudioError]:
    results: list[Vowel | AudioError] = []
    for recording in recordings:
        try:
            vowel = read_vowel(recording)
        except AudioError as error:
            results.append(error)
            continue
        if vowel is not recording and not vowel.problem:
            # Nearly every model will ask for this, and here it is shared among the workers.
            profile(within_band(vowel, vowel.band), vowel.band)
        results.append(vowel)
    return results
