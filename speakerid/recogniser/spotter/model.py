"""The spotter as a whole: what it keeps of a phrase, and how it finds and judges one."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.features.envelope import Envelope
from speakerid.model_files import Arrays, ModelFile, section
from speakerid.recogniser.spotter.calibration import phrase_fit, phrase_score
from speakerid.recogniser.spotter.measures import Values, measure, phrase_model
from speakerid.recogniser.spotter.search import Phrases, search_states
from speakerid.recogniser.spotter.sounds import Sounds
from speakerid.recogniser.spotter.wording import Sketches, sketch

SPOTTER_FILE = ModelFile("spotter model", version=1)
SHIPPED = Path(__file__).with_name("spotter.safetensors")
DETAIL = ("phrase_states", "phrase_facts", "search_states")
"""The names of the arrays that `Spotter.detail` makes."""


class Spotter:
    """A background may hold a "spotter" of its own, as those for held-out measuring do."""

    def __init__(self, background: Arrays) -> None:
        self._arrays = section("spotter", background) or _shipped()
        self._weights = section("weights", self._arrays)
        self._judge = Sounds(section("judge", self._arrays))

    def detail(self, takes: Sequence[Envelope]) -> dict[str, NDArray[Any]]:
        """Return the phrase's part of a voiceprint."""
        return phrase_model(self._judge, takes) | {DETAIL[2]: search_states(self._search, takes)}

    def sketches(self, takes: Sequence[Envelope]) -> Sketches:
        """Return the outlines by which different people's words are compared."""
        return np.array([sketch(self._judge, take) for take in takes])

    def phrases(self, details: Iterable[Arrays]) -> Phrases:
        """Prepare to search for these speakers' phrases."""
        return Phrases(self._search, [detail["search_states"] for detail in details])

    def fit(self, probe: Envelope, details: Sequence[Arrays]) -> Values:
        """Return how well a probe's words fit each speaker's, whatever the voice."""
        return phrase_fit(self._weights, measure(self._judge, probe, details))

    def scores(
        self, probe: Envelope, details: Sequence[Arrays], voice: Values
    ) -> tuple[Values, Values]:
        """Return each speaker's phrase score, given their voice score, and the fit of the words."""
        measures = measure(self._judge, probe, details)
        fit = phrase_fit(self._weights, measures)
        return phrase_score(self._weights, measures, fit, voice), fit

    def agreement(self, takes: Sequence[Envelope], references: Sequence[Envelope]) -> Values:
        """Return each take's `ratio` against each reference alone, as (takes, references).

        Nine in ten pairs of one person's takes are above 1.4 if they say the same words, and as
        many are below 1.2 if they do not.
        """
        models = [phrase_model(self._judge, [reference]) for reference in references]
        return np.array([measure(self._judge, take, models).ratio for take in takes])

    @cached_property
    def _search(self) -> Sounds:
        return Sounds(section("search", self._arrays))


@cache
def _shipped() -> Arrays:
    return SPOTTER_FILE.read(SHIPPED)[1]
