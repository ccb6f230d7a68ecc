"""The phrase score: does a left-to-right HMM of the words explain a probe as well as any speech?"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmcore import GMM, GMMHMM, ModelSet
from speakerid.features.augmentation import Conditions, Copies, with_copies
from speakerid.features.cepstra import cepstra, deltas
from speakerid.features.envelope import Envelope
from speakerid.features.spectra import Frames
from speakerid.model_files import Arrays

_CEPSTRA = 10
_FLOOR = 3e-4
_COMPONENTS = 128

_FRAMES_PER_STATE = 2.5
_MOST_STATES = 200
_LONGEST_COPIED = 600  # frames
_ALIGNMENTS = 2
_SHRINKAGE = 0.3  # towards the average frame, as a share of a state's usual count
_VARIANCE = 0.5
_FILLER_VARIANCE = 0.7
_SKIP, _INTO_FILLER, _STAY_IN_FILLER = 0.2, 0.05, 5.0  # against 1 for staying or advancing
WORST_SCORE = -8.0


def phrase_frames(power: Copies, active: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return coarse cepstra and slopes, as (copies, active frames, features).

    The mean, and half of the spread in the log domain, are removed: they tell of the voice and
    the noise more than of the words.
    """
    level = power[active].mean(axis=(0, 2), keepdims=True)
    statics = cepstra(np.log(power / level + np.float32(_FLOOR)), _CEPSTRA, first=0)
    frames = np.concatenate([statics - statics[active].mean(axis=0), deltas(statics, width=3)], 2)
    frames = frames[active]
    return (frames / np.sqrt(frames.std(axis=0) + 1e-3)).transpose(1, 0, 2)


class PhraseJudge:
    """Makes and scores phrase models in one band."""

    def __init__(self, bands: int, arrays: Arrays) -> None:
        self.bands = bands
        self._spread = arrays["spread"]
        self._speech = GMM.from_parameters(arrays["weights"], arrays["means"], arrays["covars"])

    def frames(self, take: Envelope) -> Frames:
        """Return what the models see of a take."""
        return phrase_frames(take.power[:, None, : self.bands], take.active)[0] / self._spread

    def states(self, takes: Sequence[Envelope], copies: int = 0) -> Frames:
        """Return the means, (states, features), of a model of these takes and their copies."""
        own = [self.frames(take) for take in takes]
        count = int(np.clip(np.median([len(f) for f in own]) / _FRAMES_PER_STATE, 3, _MOST_STATES))
        alignments = [np.eye(count)[np.arange(len(f)) * count // len(f)] for f in own]
        for _ in range(_ALIGNMENTS if len(takes) > 1 else 1):
            model = phrase_model(_state_means(alignments, own))
            # A take that is too short to pass through the states keeps its even alignment.
            alignments = [
                model.predict_proba(frames)[:, 1:-1] if 2 * len(frames) > count + 2 else even
                for frames, even in zip(own, alignments, strict=True)
            ]
        return _state_means(alignments, [self._blurred(take, copies) for take in takes])

    def scores(self, models: ModelSet, probes: Sequence[Frames]) -> NDArray[np.float64]:
        """Return log-likelihood ratios for each frame, as (probes, models)."""
        frames, lengths = np.concatenate(probes), np.array([len(probe) for probe in probes])
        any_speech = np.add.reduceat(self._speech.score_samples(frames), lengths.cumsum() - lengths)
        ratios = models.score(frames, lengths) - any_speech[:, None]
        return np.maximum(ratios / lengths[:, None], WORST_SCORE)

    def _blurred(self, take: Envelope, copies: int) -> Frames:
        if not copies or len(take.power) > _LONGEST_COPIED:
            return self.frames(take)
        power = with_copies(take.within(self.bands), copies, Conditions())
        return phrase_frames(power, take.active).mean(axis=0) / self._spread


def fit_phrase_judge(takes: Sequence[Envelope], bands: int) -> dict[str, NDArray[Any]]:
    """Return a `PhraseJudge`'s arrays, from speech of any words."""
    frames = np.concatenate([phrase_frames(t.power[:, None, :bands], t.active)[0] for t in takes])
    spread = frames.std(axis=0)
    speech = GMM(_COMPONENTS, variance_floor=0.02, max_iter=20).fit(frames / spread)
    return {
        "spread": spread,
        "weights": speech.weights_,
        "means": speech.means_,
        "covars": speech.covars_,
    }


def phrase_model(states: Frames) -> GMMHMM:
    """Return the HMM with these means, between two filler states for breaths and bumps."""
    count, features = states.shape
    means = np.zeros((count + 2, 1, features))
    means[1:-1, 0] = states
    covars = np.full_like(means, _VARIANCE)
    covars[[0, -1]] = _FILLER_VARIANCE
    start, moves = _topology(count)
    ends = [count - 1, count, count + 1]
    return GMMHMM.from_parameters(start, moves, np.ones((count + 2, 1)), means, covars, ends)


@lru_cache(_MOST_STATES)
def _topology(count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    size, advance = count + 2, 1 / _FRAMES_PER_STATE
    moves = (1 - advance) * np.eye(size) + advance * np.eye(size, k=1) + _SKIP * np.eye(size, k=2)
    moves[0, 0] = moves[-1, -1] = _STAY_IN_FILLER
    moves[-2, -1] = _INTO_FILLER
    start = np.zeros(size)
    start[:3] = _INTO_FILLER, 1, _SKIP
    return start / start.sum(), moves / moves.sum(axis=1, keepdims=True)


def _state_means(alignments: Sequence[NDArray[np.float64]], takes: Sequence[Frames]) -> Frames:
    shares = np.concatenate(alignments)
    counts = shares.sum(axis=0)[:, None]
    sums = shares.T @ np.concatenate(takes)
    return (sums / (counts + _SHRINKAGE * counts.mean() + 1e-6)).astype(np.float32)
