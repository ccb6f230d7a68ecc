"""The search: where in a stream of samples might one of these phrases be?

It is tuned to miss little. Whoever uses it judges the words and the voice of each place.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hmmcore import KeywordSearch
from speakerid.features.endpoints import EDGE_REACH, HOP
from speakerid.features.envelope import NARROW, Envelope, band_power
from speakerid.features.spectra import Frames
from speakerid.recogniser.spotter.sounds import CONTEXT, Sounds, local, padded
from speakerid.recogniser.spotter.states import Chains, align, state_means

# No one frame may decide a match. Staying costs the most that a frame can earn, so that a path has
# no cause to linger in a silence or a hum that suits it.
_RATIOS = (-6, 3)
_STAY, _SKIP = -_RATIOS[1], -2
_BONUS = 0.7  # nats a frame, which keep a poor match whole
_FRAMES_PER_STATE = 1.25  # so that a path seldom has to stay
_MOST_STATES = 400
_LONGEST = 1000  # frames of a take
_SHRINKAGE = 0.1
# For a path's score over the root of its states. Other talk passes it four times a minute.
_THRESHOLD = -1.0
_PATIENCE = EDGE_REACH - CONTEXT  # frames in which a better ending may come
_BATCH_VALUES = 2**16  # ratios that are worked out together, and stay in the cache
_BATCH_FRAMES = 128


def search_states(sounds: Sounds, takes: Sequence[Envelope]) -> NDArray[np.float16]:
    """Return the means, (states, features), by which to search for these takes' phrase."""
    frames = [sounds.project(local(padded(take.power[:_LONGEST]))) for take in takes]
    paths = align(frames, _FRAMES_PER_STATE, _MOST_STATES)
    return state_means(frames, paths, _SHRINKAGE).astype(np.float16)


class Phrases:
    """Chains to search for. Any number of searches and threads may share them."""

    def __init__(self, sounds: Sounds, chains: Sequence[Frames]) -> None:
        self.sounds = sounds
        self.chains = Chains(chains)

    def search(self) -> "Search":
        """Start on a new stream."""
        return Search(self)


class Search:
    """Takes 16 kHz samples, and returns places as slices of the stream's 10 ms frames."""

    def __init__(self, phrases: Phrases) -> None:
        self._sounds, self._chains = phrases.sounds, phrases.chains
        sizes = self._chains.sizes
        self._trellis = KeywordSearch(sizes, stay=_STAY, skip=_SKIP)
        self._scales = (sizes**-0.5).astype(np.float32)
        self._batch = HOP * int(np.clip(_BATCH_VALUES // sizes.sum(), 16, _BATCH_FRAMES))
        self._unframed = np.zeros(0, np.float32)
        self._recent: Frames | None = None
        self._heard = 0  # frames
        self._best, self._best_score = slice(0, 0), -np.inf
        self.is_waiting = False

    def feed(self, samples: NDArray[np.float32]) -> list[slice]:
        """Go on through more samples, and return the places that have settled."""
        places: list[slice] = []
        for start in range(0, len(samples), self._batch):
            power = self._power(samples[start : start + self._batch])
            if len(power) > 2 * CONTEXT:
                self._advance(power, places)
        return places

    def finish(self) -> list[slice]:
        """Return the places that the end of the stream settles."""
        places: list[slice] = []
        if self._recent is not None:
            power = np.concatenate([self._recent, self._recent[[-1] * CONTEXT]])
            self._advance(power, places)
        self._settle(self._heard + _PATIENCE, places)
        return places

    def _power(self, samples: NDArray[np.float32]) -> Frames:
        """Return the band powers of the new frames, after the frames that give them context."""
        samples = np.concatenate([self._unframed, samples])
        frames = len(samples) // HOP - 1
        if frames < 1:
            self._unframed = samples
            return np.zeros((0, NARROW), np.float32)
        self._unframed = samples[frames * HOP :]
        power = band_power(samples[: (frames + 1) * HOP], NARROW)
        before = power[[0] * CONTEXT] if self._recent is None else self._recent
        power = np.concatenate([before, power])
        self._recent = power[-2 * CONTEXT :]
        return power

    def _advance(self, power: Frames, places: list[slice]) -> None:
        frames = self._sounds.project(local(power))
        ratios = self._chains.ratios(frames, self._sounds.nearest_sound(frames) - _BONUS)
        np.minimum(np.maximum(ratios, _RATIOS[0], out=ratios), _RATIOS[1], out=ratios)
        scores, lengths = self._trellis.feed(ratios)
        scores *= self._scales
        if scores.max() > _THRESHOLD:
            for frame in np.flatnonzero(scores.max(axis=1) > _THRESHOLD).tolist():
                phrase, stop = scores[frame].argmax(), self._heard + frame + 1
                self._settle(stop, places)
                self._offer(slice(stop - int(lengths[frame, phrase]), stop), scores[frame, phrase])
        self._heard += len(frames)
        self._settle(self._heard, places)

    def _offer(self, place: slice, score: float) -> None:
        """Keep a place if it beats the last, or is not merely that one drawn out."""
        is_new = not self.is_waiting and 2 * place.start > self._best.start + self._best.stop
        if is_new or score > self._best_score:
            self._best, self._best_score, self.is_waiting = place, score, True

    def _settle(self, now: int, places: list[slice]) -> None:
        if self.is_waiting and now >= self._best.stop + _PATIENCE:
            places.append(self._best)
            self.is_waiting = False
