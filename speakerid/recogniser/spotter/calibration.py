"""From a phrase's measures to the phrase score, which is below zero for the wrong words.

Three logistic regressions give log odds, each shifted so that its threshold is zero. Speech is the
phrase if it passes two: one for the whole and one for its worst part. A stranger fits someone
else's model of a phrase poorly even with the right words, so a voice that will be refused anyway
gets the benefit of a third, which asks only whether the words or the voice are to blame.
"""

from collections.abc import Callable

import numpy as np

from speakerid.model_files import Arrays
from speakerid.recogniser.spotter.measures import Measures, Values

Inputs = Callable[[Measures, Values], list[Values]]
"""From the measures and the voice scores, the inputs of one regression."""

INPUTS: dict[str, Inputs] = {
    "whole": lambda m, _: [m.loud_ratio, m.own_ratio, m.fewness],
    "part": lambda m, _: [m.worst_ratio, m.worst_shortfall, m.shortfall],
    "stranger": lambda m, voice: [
        *(voice, m.pitch_gap, m.timbre_gap),
        *(m.ratio, m.cosine, m.cosine * m.length, m.length),
    ],
}

# Voice scores over which that benefit fades. It is gone by 1.645, the lowest default threshold.
REFUSED_VOICE, PASSING_VOICE = 1.54, 1.64


def phrase_fit(weights: Arrays, measures: Measures) -> Values:
    """Return how well the words fit, whatever the voice."""
    unused = measures.ratio
    whole, part = (log_odds(weights, name, measures, unused) for name in ("whole", "part"))
    return np.minimum(whole, part)


def phrase_score(weights: Arrays, measures: Measures, fit: Values, voice: Values) -> Values:
    """Return `fit`, raised where the voice is a stranger's."""
    benefit = np.maximum(log_odds(weights, "stranger", measures, voice) - fit, 0)
    return fit + benefit * np.interp(voice, (REFUSED_VOICE, PASSING_VOICE), (1, 0))


def log_odds(weights: Arrays, name: str, measures: Measures, voice: Values) -> Values:
    """Return one regression's output. Its last weight is the intercept."""
    return weights[name][:-1] @ np.array(INPUTS[name](measures, voice)) + weights[name][-1]
