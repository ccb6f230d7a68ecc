"""The clinic's usual measures of a sustained vowel, defined as Praat defines them."""

from dataclasses import dataclass

import numpy as np

from speakerid.audio import Recording
from speakerid.voice.acoustics.cycles import AMPLITUDE_FACTOR, PERIOD_FACTOR, perturbation
from speakerid.voice.acoustics.noise import cepstral_prominence, mean_harmonicity
from speakerid.voice.vowel import Vowel, read_vowel


@dataclass(frozen=True)
class Measures:
    """A measure that needs voicing is NaN where there is too little."""

    seconds: float
    """The length of the vowel that was measured."""
    voiced_percent: float
    pitch_hz: float
    """The median."""
    pitch_sd_semitones: float
    jitter_percent: float
    """Local jitter: the mean difference between neighbouring periods."""
    rap_percent: float
    ppq5_percent: float
    shimmer_percent: float
    """Local shimmer: the mean difference between neighbouring amplitudes."""
    apq3_percent: float
    apq5_percent: float
    apq11_percent: float
    hnr_db: float
    """The harmonics-to-noise ratio: the mean over voiced frames."""
    cpps_db: float
    """The smoothed cepstral peak prominence."""
    bandwidth_hz: float
    """At most 8000, since the analysis runs at 16 kHz."""
    problem: str | None
    """Why the figures may mislead: "too short", "no steady voicing", "clipped" or None."""


def measure(recording: Recording | Vowel) -> Measures:
    """Measure pitch, jitter, shimmer, harmonics-to-noise ratio and cepstral peak prominence."""
    vowel = read_vowel(recording)
    voiced = vowel.track.voiced
    spread = float(12 * np.log2(vowel.track.frequency[voiced]).std()) if voiced.any() else np.nan

    def jitter(span: int) -> float:
        return 100 * perturbation(vowel.cycles.periods, span=span, factor=PERIOD_FACTOR)

    def shimmer(span: int) -> float:
        return 100 * perturbation(vowel.cycles.amplitudes, span=span, factor=AMPLITUDE_FACTOR)

    return Measures(
        seconds=vowel.seconds,
        voiced_percent=100 * float(voiced.mean()),
        pitch_hz=vowel.track.median,
        pitch_sd_semitones=spread,
        jitter_percent=jitter(2),
        rap_percent=jitter(3),
        ppq5_percent=jitter(5),
        shimmer_percent=shimmer(2),
        apq3_percent=shimmer(3),
        apq5_percent=shimmer(5),
        apq11_percent=shimmer(11),
        hnr_db=mean_harmonicity(vowel.samples, vowel.track),
        cpps_db=float(cepstral_prominence(vowel.samples, vowel.track, top=vowel.band).mean()),
        bandwidth_hz=vowel.bandwidth,
        problem=vowel.problem,
    )
