"""A speaker's key: their band, their leading view, and the signs by which they are shortlisted."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.features.envelope import NARROW
from speakerid.model_files import Arrays
from speakerid.recipes.passphrase.population import ADAPTED_NAME
from speakerid.recipes.passphrase.views import BAND_NAMES
from speakerid.recipes.passphrase.voices import Voices
from speakerid.recogniser.back_end.shortlist import WORD_BITS, Keys, signs
from speakerid.recogniser.back_end.vectors import unpack_direction

_HEAD = 2  # words


class Group(NamedTuple):
    """Speakers who are shortlisted together."""

    bands: int
    adapted: bool

    @property
    def view(self) -> str:
        return ADAPTED_NAME if self.adapted else BAND_NAMES[self.bands]


class KeyLayout:
    """After the head come the signs in the narrow view, then those in any other that leads."""

    def __init__(self, voices: Voices) -> None:
        self._voices = voices
        self._words = {view: -(-size // WORD_BITS) for view, size in voices.sizes.items()}

    def key(self, detail: Arrays) -> Keys:
        """Return the key of a voiceprint with this detail."""
        # The adapted view finds speakers well even where its scores are not trusted.
        lead, narrow = Group(int(detail["bands"]), ADAPTED_NAME in detail), Group(NARROW, False)
        key = np.zeros(_HEAD + self._words[narrow.view] + max(self._words.values()), np.uint64)
        key[:_HEAD] = lead
        for group in {lead, narrow}:
            vector = unpack_direction(detail[group.view], self._voices.sizes[group.view])
            key[self._span(group)] = signs(vector, self._words[group.view])
        return key

    def groups(self, keys: Keys, probe_bands: int) -> dict[Group, NDArray[np.intp]]:
        """Sort the rows by the view in which a probe with these bands first meets them."""
        groups = defaultdict(list)
        for lead in (Group(bands, adapted) for bands in BAND_NAMES for adapted in (False, True)):
            if len(rows := np.flatnonzero((keys[:, :_HEAD] == lead).all(axis=1))):
                groups[lead if probe_bands >= lead.bands else Group(NARROW, False)].append(rows)
        return {group: np.concatenate(rows) for group, rows in groups.items()}

    def columns(self, keys: Keys, rows: NDArray[np.intp], group: Group) -> Keys:
        """Return these rows' signs as `nearest` takes them."""
        return np.ascontiguousarray(keys[rows, self._span(group)].T)

    def _span(self, group: Group) -> slice:
        narrow = BAND_NAMES[NARROW]
        start = _HEAD + (0 if group.view == narrow else self._words[narrow])
        return slice(start, start + self._words[group.view])
