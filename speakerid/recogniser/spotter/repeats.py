"""Taking apart a recording in which someone says their phrase several times."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from speakerid.features.endpoints import HOP, Speech, speech_at
from speakerid.features.envelope import NARROW, Envelope, band_power, envelope_arrays
from speakerid.features.runs import find_runs
from speakerid.recogniser.spotter.model import Spotter

Flags = NDArray[np.bool_]

_PAUSE = 18  # frames; "bye bye" has less within it
_LOUD_DB = 25  # below the peak. A breath, an echo or a swell of noise in a pause is mostly weaker.
_TOUCH = 8  # frames
_LONGEST_PHRASE = 600  # frames
_MOST_PAUSES = 4  # within a phrase
_COVERED = 0.75  # of the speech. "Five nine five" is a phrase, and not two fives and a cough.
# Of `Spotter.agreement`. Cutting a phrase at its own pause does harm, so the later sayings must
# beat what other words reach by a margin in all. A lone one thus needs the most.
_LEAST_AGREEMENT, _OTHER_WORDS, _MARGIN = 0.0, 1.0, 1.5


def find_repeats(spotter: Spotter, speech: Speech) -> list[Speech]:
    """Return each saying of the phrase, or else just the recording.

    The phrase is the shortest beginning, up to a pause, that a search finds all through the rest.
    """
    loud = _loud(speech)
    starts, stops = _islands(loud)
    for stop in stops[:-1][: _MOST_PAUSES + 1].tolist():
        if stop - starts[0] > _LONGEST_PHRASE:
            break
        first = speech_at(speech.audio, slice(int(starts[0]), stop))
        if (
            not first.problem
            and len(found := _sayings(spotter, speech, loud, _envelope(first))) > 1
        ):
            return found
    return [speech]


def _sayings(spotter: Spotter, speech: Speech, loud: Flags, phrase: Envelope) -> list[Speech]:
    """Return the places that hold a phrase, if they are nearly all of the speech."""
    search = spotter.phrases([spotter.detail([phrase])]).search()
    starts, stops = _islands(loud)
    sayings: list[Speech] = []
    covered, lead = np.zeros_like(speech.active), 0.0
    for place in search.feed(speech.audio.samples) + search.finish():
        # A pause parts one saying from the next, so each takes in the islands that it touches.
        touched = np.minimum(stops, place.stop) - np.maximum(starts, place.start) > _TOUCH
        start, stop = (
            starts[touched].min(initial=place.start),
            stops[touched].max(initial=place.stop),
        )
        saying = speech_at(speech.audio, slice(int(start), int(stop)))
        is_new = not (saying.problem or (sayings and saying.overlaps(sayings[-1])))
        if is_new:
            agreement = spotter.agreement([_envelope(saying)], [phrase]).item()
            if agreement >= _LEAST_AGREEMENT:
                lead += agreement - _OTHER_WORDS if sayings else 0
                sayings.append(replace(saying, bandwidth=speech.bandwidth))
                covered[start:stop] = True
    return sayings if lead >= _MARGIN and covered[loud].mean() >= _COVERED else []


def _loud(speech: Speech) -> Flags:
    """Say which frames are loud speech."""
    power = band_power(speech.audio.samples[: (len(speech.active) + 1) * HOP], NARROW).sum(axis=1)
    return speech.active & (power > power[speech.active].max() * 10 ** (-_LOUD_DB / 10))


def _islands(loud: Flags) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return where each stretch of speech between pauses starts and stops."""
    starts, stops = find_runs(loud)
    apart = starts[1:] - stops[:-1] >= _PAUSE
    return starts[np.append(True, apart)], stops[np.append(apart, True)]


def _envelope(speech: Speech) -> Envelope:
    return Envelope.from_arrays(envelope_arrays(speech))
