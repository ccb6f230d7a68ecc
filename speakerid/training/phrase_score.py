"""Fitting the three regressions of the phrase score, and setting their thresholds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from speakerid import decision
from speakerid.experiments.spotting.talkers import (
    ALIKE,
    ONE_WORD,
    OWN,
    SAME_ENDING,
    SOURCES,
    STRANGER,
    UNRELATED,
)
from speakerid.recogniser.spotter.calibration import INPUTS, PASSING_VOICE
from speakerid.recogniser.spotter.measures import Measures, Values

Flags = NDArray[np.bool_]

# What each threshold may cost in the corpus where it costs most: true speakers whose voices pass,
# or strangers with the right words, as a share of all such trials.
_LOSSES = {"whole": 0.016, "part": 0.01, "stranger": 0.025}
_LONG_PHRASE = -0.3  # log seconds; a shorter phrase has no part to replace
_GROUP_WEIGHT = 500  # trials
_SMALL_GROUP = 100


class Trials(NamedTuple):
    """One value for each trial."""

    measures: Measures
    corpus: NDArray[np.str_]
    through_device: Flags
    kind: NDArray[np.str_]
    voice: Values
    all_takes: Flags


def fit_weights(trials: Trials, *, without: str | None) -> dict[str, Values]:
    """Return each regression's weights, with its threshold in the intercept."""
    kind, voice = trials.kind, trials.voice
    own, passes = kind == OWN, voice > PASSING_VOICE
    accepted = voice > decision.voice_threshold(decision.VERIFY_RATE)
    is_long = trials.measures.length > _LONG_PHRASE
    # The right words, the trials to learn from, and those in which a refusal is a loss.
    tasks = {
        "whole": (own, np.isin(kind, (OWN, ALIKE, UNRELATED)) & passes, accepted),
        "part": (own, (own & passes | np.isin(kind, (SAME_ENDING, ONE_WORD))) & is_long, accepted),
        "stranger": (kind == STRANGER, np.isin(kind, (STRANGER, UNRELATED)) & ~passes, ~passes),
    }
    names = np.where(trials.through_device, "devices", trials.corpus)
    seen = np.isin(trials.corpus, [name for name in SOURCES if SOURCES[name] != without])
    groups = [(names == name) & seen for name in np.unique(names)]
    weights = {}
    for name, (right, used, at_stake) in tasks.items():
        inputs = np.column_stack(INPUTS[name](trials.measures, voice))
        slopes = _regress(inputs, right, [group & used for group in groups])
        if name == "stranger":
            # A long phrase is told from others more surely, so its threshold can be higher.
            tail = QuantileRegressor(quantile=_LOSSES[name], alpha=0)
            rows = right & at_stake & seen & trials.all_takes
            slopes[-1] -= tail.fit(inputs[rows, -1:], inputs[rows] @ slopes).coef_[0]
        odds = np.where(at_stake, inputs @ slopes, np.inf)
        threshold = min(
            np.quantile(odds[counted], _LOSSES[name], method="lower")
            for group in groups
            if (counted := group & right & trials.all_takes).any()
        )
        weights[name] = np.append(slopes, -threshold)
    return weights


def _regress(inputs: Values, right: Flags, groups: list[Flags]) -> Values:
    """Return the slopes, with each side of each group given the same say unless it is small."""
    say = np.zeros(len(right))
    for rows in (group & side for group in groups for side in (right, ~right)):
        say[rows] = _GROUP_WEIGHT / max(rows.sum(), _SMALL_GROUP)
    inputs, right, say = inputs[say > 0], right[say > 0], say[say > 0]
    spread = inputs.std(axis=0)
    fitted = LogisticRegression().fit((inputs - inputs.mean(axis=0)) / spread, right, say)
    return fitted.coef_[0] / spread
