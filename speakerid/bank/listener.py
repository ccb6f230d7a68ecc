"""Listening to a live stream for the enrolled phrases."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from speakerid import decision
from speakerid.audio import Audio
from speakerid.audio.chunks import Blocks, Chunk, Samples, check_rate, read_chunk
from speakerid.bank.finding import Finder
from speakerid.bank.roster import Roster, Snapshot
from speakerid.errors import SettingsError
from speakerid.features.endpoints import HOP, RATE, Speech, speech_at, surroundings
from speakerid.recipes.base import Recipe
from speakerid.recipes.searching import Search, SearchingModel
from speakerid.results import Event

# Work is done in blocks of 80 ms, so its cost and its results do not depend on the chunks.
_BLOCK_FRAMES = 8
_BLOCK = _BLOCK_FRAMES * HOP
_REMEMBERED_BLOCKS = 125  # The longest phrase is therefore ten seconds.
_BLOCKS_BETWEEN_LOOKS = 8  # at the bank, for changes
# Until it has a place in mind, the search gets this many at once. That halves its cost and delays
# nothing, since it waits longer than this after a place anyway.
_IDLE_BLOCKS = 2


class Listener:
    """Names whoever says their phrase in one stream. `SpeakerBank.listen` makes one.

    It keeps the last ten seconds and nothing else. One thread at a time may use it.
    """

    def __init__(
        self,
        roster: Roster,
        recipe: Recipe,
        *,
        rate: int,
        false_accept_rate: float,
        rejections: bool,
    ) -> None:
        if not isinstance(roster.model(), SearchingModel):
            raise SettingsError(
                'only a bank with the "passphrase" recipe has phrases to listen for'
            )
        decision.voice_threshold(false_accept_rate)
        self.rate = check_rate(rate)
        self._roster, self._recipe = roster, recipe
        self._false_accept_rate, self._rejections = false_accept_rate, rejections
        self._samples_fed = 0
        self._begin()

    def feed(self, chunk: Chunk) -> list[Event]:
        """Take the next samples, and return the events that they complete, which are mostly none.

        A chunk is mono: float or integer samples, or 16-bit little-endian bytes, of any length.
        A bad one is an AudioError, and counts for nothing.
        """
        samples = read_chunk(chunk)
        self._samples_fed += len(samples)
        return [event for block in self._blocks.feed(samples) for event in self._hear(block)]

    def flush(self) -> list[Event]:
        """Return the events that the end of the stream completes. Later chunks go on the clock."""
        rest = self._blocks.feed(np.zeros(0, np.float32), last=True)
        events = [event for block in rest for event in self._hear(block)]
        self._roster.consult(self._keep_up)
        if self._search:
            self._search_on(self._search)
            self._note(self._search.finish())
        events += self._events()
        self._begin()
        return events

    def _begin(self) -> None:
        self._origin = self._samples_fed / self.rate
        self._blocks = Blocks(self.rate, RATE, _BLOCK)
        self._recent: deque[Samples] = deque(maxlen=_REMEMBERED_BLOCKS)
        self._blocks_heard = 0
        self._settled_blocks = 0  # those searched when the bank was last seen to be unchanged
        self._snapshot: Snapshot | None = None
        self._search: Search | None = None
        self._unsearched: list[Samples] = []
        self._search_start = 0  # the stream's frame at which it began
        self._places: deque[slice] = deque()
        self._answered: dict[bool, Speech] = {}  # the last speech accepted, and the last refused

    def _hear(self, block: Samples) -> list[Event]:
        if self._blocks_heard % _BLOCKS_BETWEEN_LOOKS == 0:
            self._roster.consult(self._keep_up)
        self._recent.append(block)
        self._blocks_heard += 1
        if self._search:
            self._unsearched.append(block)
            if len(self._unsearched) == _IDLE_BLOCKS or self._search.is_waiting:
                self._search_on(self._search)
        return list(self._events()) if self._places else []

    def _search_on(self, search: Search) -> None:
        if self._unsearched:
            self._note(search.feed(np.concatenate(self._unsearched)))
            self._unsearched = []

    def _note(self, places: list[slice]) -> None:
        start = self._search_start
        self._places.extend(slice(start + place.start, start + place.stop) for place in places)

    def _keep_up(self, snapshot: Snapshot) -> None:
        """Search for these speakers' phrases from now on."""
        if snapshot is not self._snapshot:
            self._search = snapshot.searching.search() if snapshot.searching else None
            self._snapshot, self._unsearched = snapshot, []
            first_block = self._blocks_heard - len(self._recent)
            self._search_start = first_block * _BLOCK_FRAMES
            # Going back over what is remembered loses no phrase that is under way.
            for number, block in enumerate(self._recent, first_block):
                places = self._search.feed(block) if self._search else []
                if number >= self._settled_blocks:
                    self._note(places)
        self._settled_blocks = self._blocks_heard - len(self._unsearched)

    def _events(self) -> Iterator[Event]:
        while self._places:
            speech = self._speech_at(self._places.popleft())
            if self._is_answered(speech, accepted=True):
                continue
            if (event := self._roster.consult(partial(self._judge, speech))) is None:
                continue
            accepted = event.reason is None
            if accepted or (self._rejections and not self._is_answered(speech, accepted=False)):
                yield event
            self._answered[accepted] = speech

    def _is_answered(self, speech: Speech, *, accepted: bool) -> bool:
        return accepted in self._answered and speech.overlaps(self._answered[accepted])

    def _speech_at(self, place: slice) -> Speech:
        oldest = self._blocks_heard - len(self._recent)
        first = max(surroundings(place).start // _BLOCK_FRAMES, oldest)
        samples = np.concatenate(list(islice(self._recent, first - oldest, None)))
        shift = first * _BLOCK_FRAMES
        place = slice(max(place.start - shift, 0), place.stop - shift)
        speech = speech_at(Audio(samples, RATE, self.rate, 0, "the stream"), place)
        return replace(speech, offset=speech.offset + shift * HOP)

    def _judge(self, speech: Speech, snapshot: Snapshot) -> Event | None:
        """Return what there is to say of some speech, which is nothing unless it is a phrase."""
        if snapshot.gallery is None:
            return None
        finder = Finder(self._recipe, snapshot.gallery, snapshot.searching, top=1)
        if (finding := finder.phrase(speech)) is None:
            return None
        threshold = decision.voice_threshold(self._false_accept_rate, speakers=len(snapshot.names))
        reason = decision.refusal(finding.voice, finding.phrase, threshold)
        start, end = (round(self._origin + time, 3) for time in finding.speech.span)
        return Event(snapshot.names[finding.row], start, end, finding.voice, finding.phrase, reason)
