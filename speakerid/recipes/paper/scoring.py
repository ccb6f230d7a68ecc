"""From likelihoods to scores that compare across probes. The likeliest speaker stays the best.

A *fit* is a probe's log-likelihood a frame under a speaker's HMM, less that under the probe's own
Gaussian. The calibrator measures it against the other speakers' fits and, where those are few,
against the fits of the enrolled speakers' own held-out takes.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hmmcore import GMMHMM, ModelSet
from speakerid.features.spectra import Frames
from speakerid.recipes.base import Arrays, Evidence
from speakerid.recogniser.calibrator.model import ADAPTED_ALONE, GATES, Calibrator, Measures, Scores

# Its features show nothing of words or devices, so there is little to train. With few peers, a fit
# must reach 3.35 nats a frame, which real impostors at one microphone seldom do. With 19, the peers
# alone decide, and the margin allows for judging their spread from so few.
CALIBRATOR = Calibrator(
    {
        **{gate: {"one": 20.0} for gate in GATES},
        "certainty": {"one": 1},
        "general": {"fit": 1},
        "prior_mean": {"one": 0.6, "steadiness": 1},
        "adapted_peers": {"peers": ADAPTED_ALONE / 19},
        "adapted": {"fit": 1, "peer_fit": -1},
        "adapted_spread": {"peer_spread": 1},
        "adapted_margin": {"one": 0.15, "per_peer": 3},
        "log_freedom": {"log_freedom": 1},
    }
)

_USUAL_FIT = 4.2  # nats a frame; where own takes fit better than this, so do impostors
_LEAST_FREEDOM = 10
_LEAST_VARIANCE = 1e-6


def speaker_fit(detail: Arrays, frames: Frames, shared_axes: Frames | None) -> float:
    """Return the fit of one recording to one speaker."""
    return float(_Speakers([detail], shared_axes).fits(frames)[0])


class PaperGallery:
    """Scores a probe against everyone who enrolled in its band."""

    def __init__(
        self,
        keys: NDArray[np.uint64],
        detail: Callable[[int], Arrays],
        shared_axes: Frames | None,
    ) -> None:
        self._bands = keys[:, 0]
        self._detail, self._shared_axes = detail, shared_axes
        # Filled on first use. Threads that race here only repeat the work.
        self._speakers: dict[int, tuple[_Speakers, float]] = {}

    def compare(self, probe: Arrays, *, top: int, claimed: int | None = None) -> Evidence:
        band = int(probe["band"])
        rows = np.flatnonzero(self._bands == band)
        if not len(rows):
            return Evidence(rows, np.zeros(0))
        if band not in self._speakers:
            details = [self._detail(row) for row in rows.tolist()]
            self._speakers[band] = _Speakers(details, self._shared_axes), _usual_fit(details)
        speakers, usual_fit = self._speakers[band]
        fits = speakers.fits(probe["frames"])
        return Evidence(rows, CALIBRATOR(fit_measures(fits, usual_fit=usual_fit)))


def _usual_fit(details: Sequence[Arrays]) -> float:
    # A speaker with one take has only the flattering fit of that take to its own model.
    telling = [detail for detail in details if len(detail["own_fits"]) > 1] or details
    return float(np.mean([np.median(detail["own_fits"]) for detail in telling]))


def fit_measures(fits: Scores, *, usual_fit: float) -> Measures:
    """Return measures that differ between speakers only in the fit, which keeps their order."""
    # The best fit may be the true speaker's. The worst are far off, and would inflate the spread.
    peers = len(fits) - 1
    cohort = np.sort(fits)[:-1] if peers else fits
    middle = np.median(cohort)
    variance = np.mean((cohort[len(cohort) // 2 :] - middle) ** 2)
    return {
        "fit": fits,
        "steadiness": max(usual_fit - _USUAL_FIT, 0),
        "peers": peers,
        "per_peer": 1 / len(fits),
        "log_freedom": np.log(max(peers // 2, _LEAST_FREEDOM)),
        "peer_fit": middle,
        "peer_spread": np.sqrt(variance + _LEAST_VARIANCE),
    }


class _Speakers:
    """Speakers' HMMs, ready to score."""

    def __init__(self, details: Sequence[Arrays], shared_axes: Frames | None) -> None:
        self._shared_axes = shared_axes
        hmms = [_hmm(detail) for detail in details]
        self._own_axes = list(zip(hmms, details, strict=True)) if "axes" in details[0] else []
        self._together = None if self._own_axes else ModelSet(hmms)

    def fits(self, frames: Frames) -> Scores:
        seen = frames if self._shared_axes is None else frames @ self._shared_axes
        if self._together is None:
            totals = np.array([_score_in_own_axes(*speaker, frames) for speaker in self._own_axes])
        else:
            totals = self._together.score(seen)
        # A mere rotation must not move the reference, so that one threshold suits every system.
        variances = (frames if seen.shape == frames.shape else seen).var(axis=0) + _LEAST_VARIANCE
        return totals / len(frames) + (np.log(2 * np.pi * variances) + 1).sum() / 2


def _hmm(detail: Arrays) -> GMMHMM:
    states = len(detail["transmat"])
    return GMMHMM.from_parameters(
        np.eye(states)[0],
        detail["transmat"],
        detail["weights"],
        detail["means"],
        detail["covars"],
        end_states=[states - 1],
    )


def _score_in_own_axes(hmm: GMMHMM, detail: Arrays, frames: Frames) -> float:
    kept, rest = np.hsplit(frames @ detail["axes"], [detail["means"].shape[-1]])
    variances = detail["rest_covars"] + _LEAST_VARIANCE
    surprise = (rest - detail["rest_means"]) ** 2 / variances + np.log(2 * np.pi * variances)
    return hmm.score(kept) - float(surprise.sum()) / 2
