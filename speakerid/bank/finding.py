"""Finding the part of a recording to answer for: all its speech, a phrase in it, or one party."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from speakerid.features.endpoints import NO_SPEECH, Speech, speech_at
from speakerid.recipes.base import Arrays, Evidence, Gallery, Recipe
from speakerid.recipes.searching import SearchingGallery

# A fit below this is seldom a try at the phrase, so the talk around one is not counted as a chance.
_NEAR_MISS = -1.5
_SAME_SPEECH = 0.9  # the share of a party's speech from which a place is not worth scoring again
# Of many speakers, one will fit any words a little. So they must nearly fit, or fit far better.
_NEARLY_FITS, _FAR_BETTER = -0.5, 2.0
_OTHER_SPEAKERS = 32


@dataclass(frozen=True)
class Finding:
    """Some speech, and how well it matches the speakers."""

    speech: Speech
    evidence: Evidence
    lead: int
    """The position in `evidence` of the claimed speaker, or else of the best."""

    @property
    def row(self) -> int:
        return int(self.evidence.rows[self.lead])

    @property
    def voice(self) -> float:
        return float(self.evidence.voice[self.lead])

    @property
    def phrase(self) -> float:
        """The phrase score; 0 if the recipe takes any words."""
        return 0 if self.evidence.phrase is None else float(self.evidence.phrase[self.lead])

    @property
    def fit(self) -> float:
        """How well the words fit, whatever the voice."""
        return self.phrase if self.evidence.fit is None else float(self.evidence.fit[self.lead])


@dataclass(frozen=True)
class Finder:
    """Puts one question to one gallery: who is it, or is it row `claimed`?"""

    recipe: Recipe
    gallery: Gallery
    searching: SearchingGallery | None
    top: int
    claimed: int | None = None

    def best(self, parties: Sequence[Speech]) -> Finding | None:
        """Return the best voice that says its phrase, or else the speech that comes closest."""
        findings = [finding for party in parties for finding in self._findings(party)]
        phrases = [finding for finding in findings if finding.phrase >= 0]
        if not phrases:
            return max(findings, key=lambda finding: finding.fit, default=None)
        attempts = [finding for finding in phrases if finding.fit >= _NEAR_MISS] or phrases
        return _best_of(len(attempts), max(attempts, key=lambda finding: finding.voice))

    def judge(self, speech: Speech) -> Finding | None:
        """Score all of this speech. None if there is nothing, or nobody, to compare."""
        return None if speech.problem else self._compare(speech, self.recipe.features(speech))

    def phrase(self, speech: Speech) -> Finding | None:
        """Return the same only if the words fit, and spend little on those that do not."""
        probe = None if speech.problem else self.recipe.features(speech)
        if probe is None or (self.searching and not self.searching.may_fit(probe)):
            return None
        finding = self._compare(speech, probe)
        return finding if finding and finding.fit >= 0 else None

    def fits_another(self, finding: Finding) -> bool:
        """Say whether words that are not the best voice's phrase are someone else's."""
        if finding.phrase >= 0 or self.claimed is not None:
            return False
        others = self.gallery.compare(self.recipe.features(finding.speech), top=_OTHER_SPEAKERS)
        if others.phrase is None or others.fit is None:
            return False
        bar = min(_NEARLY_FITS, finding.fit + _FAR_BETTER)
        return bool(np.any((others.phrase >= 0) & (others.fit > bar)))

    def _findings(self, party: Speech) -> list[Finding]:
        """Return the places that hold a phrase, which do not overlap, or else the whole."""
        probe = None if party.problem else self.recipe.features(party)
        whole = None if probe is None else self._compare(party, probe)
        findings = [whole] if whole else []
        if self.searching is None or party.problem == NO_SPEECH:
            return findings
        is_phrase = whole and whole.fit >= 0
        if is_phrase and probe and not self.searching.may_hold_more(probe, findings[0].row):
            return findings
        search = self.searching.search(claimed=self.claimed, like=probe)
        places = search.feed(party.audio.samples) + search.finish()
        phrases = [finding for finding in self._parts(party, places) if finding.phrase >= 0]
        return _apart(phrases + findings)

    def _parts(self, party: Speech, places: list[slice]) -> Iterator[Finding]:
        start, end = party.span
        for place in places:
            part = speech_at(party.audio, place)
            shared = min(end, part.span[1]) - max(start, part.span[0])
            is_other = party.problem or shared < _SAME_SPEECH * (end - start)
            if is_other and (finding := self.judge(part)):
                yield finding

    def _compare(self, speech: Speech, probe: Arrays) -> Finding | None:
        evidence = self.gallery.compare(probe, top=self.top, claimed=self.claimed)
        if self.claimed is None:
            leads = np.lexsort((evidence.rows, -evidence.voice))
        else:
            leads = np.flatnonzero(evidence.rows == self.claimed)
        return Finding(speech, evidence, int(leads[0])) if len(leads) else None


def _apart(findings: list[Finding]) -> list[Finding]:
    """Of findings that overlap, keep the one whose words fit best, whatever its voice."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda finding: -finding.fit):
        if not any(finding.speech.overlaps(other.speech) for other in kept):
            kept.append(finding)
    return kept


def _best_of(attempts: int, finding: Finding) -> Finding:
    """Lower the scores so that an impostor's best of several has the tail of one (Šidák)."""
    if attempts == 1:
        return finding
    from scipy.special import log_ndtr, ndtri_exp  # Slow to import, and seldom needed.

    voice = finding.evidence.voice
    lowered = np.minimum(ndtri_exp(attempts * log_ndtr(voice)), voice)
    return replace(finding, evidence=replace(finding.evidence, voice=lowered))
