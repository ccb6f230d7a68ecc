"""The bank as its users see it."""

import dataclasses
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np

from speakerid import decision
from speakerid.audio import Recording, load_parties
from speakerid.bank import feedback
from speakerid.bank.calibration import CALIBRATION_PART
from speakerid.bank.changes import apply_change
from speakerid.bank.feedback import Offer, Recordings
from speakerid.bank.finding import Finder
from speakerid.bank.listener import Listener
from speakerid.bank.networks import Embedder, with_network
from speakerid.bank.opening import FilePath, as_path, open_store
from speakerid.bank.owners import TakeOwners
from speakerid.bank.roster import KEY_TYPE, Roster, Snapshot
from speakerid.bank.takes import describe_take, without_take
from speakerid.errors import EnrolmentError, SettingsError, SpeakerExistsError
from speakerid.features.endpoints import find_speech
from speakerid.names import clean_name
from speakerid.progress import Progress, quietly
from speakerid.recipes.base import Evidence, Recipe, Voiceprint
from speakerid.results import Candidate, Enrolment, Identification, Take, TakeFeedback, Verification
from speakerid.store.blobs import pack, unpack
from speakerid.store.spool import Spool, open_spool
from speakerid.store.tables import unknown_speaker

if TYPE_CHECKING:
    from speakerid.bank.calibrating import HeldOutRates

EMPTY_BANK = "empty bank"
DIFFERENT_BANDWIDTH = "different bandwidth"

Existing = Literal["error", "add", "replace"]
Names = str | Iterable[str]


class _Comparison(NamedTuple):
    candidates: list[Candidate]
    """The best, or the claimed one."""
    speakers: int
    reason: str | None
    """Why there are no candidates."""
    span: tuple[float | None, float | None] = None, None
    fits_another: bool = False
    """Whether the words are the phrase of someone other than the best candidate."""


class SpeakerBank:
    """Enrolled speakers, in one SQLite file or, with no path, in memory.

    A new bank takes a `recipe` (a name or an instance; "passphrase" by default) and a `background`
    file, and keeps them. With `create=False` a missing file is an error. Threads may share a bank,
    and processes may each open the same file. Every change is all-or-nothing.

    It may also take an `embedder`: a speaker network's ONNX file, or hf://OWNER/REPO/FILE. The
    first bank on a machine measures that network, and tells `progress`. Later, `embedder` is needed
    only to say where the file has moved.
    """

    def __init__(
        self,
        path: FilePath | None = None,
        *,
        recipe: str | Recipe | None = None,
        background: FilePath | None = None,
        embedder: "Embedder | None" = None,
        create: bool = True,
        progress: Progress = quietly,
    ) -> None:
        self.path = None if path is None else as_path(path)
        self._store, self.recipe, self._network = open_store(
            self.path,
            recipe=recipe,
            background=background,
            embedder=embedder,
            create=create,
            progress=progress,
        )
        self._recipe = with_network(self.recipe, self._network)
        self._roster = Roster(self._store, self._recipe)

    def enroll(
        self,
        name: str,
        recordings: Recordings,
        *,
        existing: Existing = "error",
        progress: Progress = quietly,
    ) -> Enrolment:
        """Enrol one speaker from one or more takes, and say what became of each.

        A name that exists is an error unless `existing` is "add" or "replace". Takes that cannot
        be used are left out; if that is all of them, EnrolmentError gives the causes. So it does
        if a take that is to replace others cannot be read. A missing file is an AudioError.
        """
        enrolments = self.enroll_many(
            {clean_name(name): recordings}, existing=existing, progress=progress
        )
        (enrolment,) = enrolments.values()
        if not enrolment.enrolled:
            causes = "; ".join(map(str, enrolment.takes)) or "none was given"
            if existing == "replace" and enrolment.total_takes:
                raise EnrolmentError(f"the takes of {enrolment.name!r} were not replaced: {causes}")
            raise EnrolmentError(f"no take of {enrolment.name!r} can be enrolled: {causes}")
        return enrolment

    def enroll_many(
        self,
        speakers: Mapping[str, Recordings],
        *,
        existing: Existing = "error",
        progress: Progress = quietly,
    ) -> dict[str, Enrolment]:
        """Enrol many speakers in one change, reading one recording at a time.

        A speaker with no usable take, or with an unreadable one among replacements, is left out,
        with `enrolled` False, and the rest go in. A missing file is an AudioError, and nobody does.
        `progress(stage, done, total)` is called as the work goes on, and must not change the bank.
        """
        model = self._roster.model()
        offers = {
            name: feedback.read_takes(
                map(speakers.__getitem__, typed), self._recipe, model, name=name
            )
            for name, typed in _spellings(speakers).items()
        }
        return self._admit(offers, existing, progress)

    def review(self, recordings: Recordings, *, name: str | None = None) -> list[TakeFeedback]:
        """Return the feedback that enrolling would give, and change nothing.

        The takes are judged as a new speaker's or, if `name` is enrolled, as more of theirs.
        """
        name = None if name is None else clean_name(name)
        held = [] if name is None else self._store.takes(name)
        offers = feedback.read_takes([recordings], self._recipe, self._roster.model(), name=name)
        owners = TakeOwners(self._store)
        return feedback.review_takes(offers, held, self._roster, owners, name=name)[0]

    def identify(
        self,
        recording: Recording,
        *,
        top: int = 5,
        false_accept_rate: float = decision.IDENTIFY_RATE,
    ) -> Identification:
        """Say who is speaking, or why nobody is accepted, with the `top` best candidates.

        `false_accept_rate` is the share of strangers who may be given a name.
        """
        # `top=len(bank)` is allowed for an empty bank too.
        if not isinstance(top, Integral) or (top < 1 and top != len(self)):
            raise SettingsError(f"top must be a whole number of at least 1; got {top!r}")
        decision.voice_threshold(false_accept_rate)
        compared = self._compare(recording, top=max(top, 1), claimed=None)
        candidates, speakers, reason, span, fits_another = compared
        if candidates:
            best = candidates[0]
            threshold = decision.voice_threshold(false_accept_rate, speakers=speakers)
            reason = decision.refusal(best.score, best.phrase_score, threshold)
            # The voice that is nearest a stranger's is so by chance, and may have another phrase.
            if fits_another and best.score < threshold:
                reason = decision.UNKNOWN_VOICE
        return Identification(None if reason else candidates[0].name, candidates, reason, *span)

    def verify(
        self, name: str, recording: Recording, *, false_accept_rate: float = decision.VERIFY_RATE
    ) -> Verification:
        """Say whether the named speaker is speaking.

        `false_accept_rate` is the share of impostors who may be accepted.
        """
        name = clean_name(name)
        threshold = decision.voice_threshold(false_accept_rate)
        candidates, _, reason, span, _ = self._compare(recording, top=0, claimed=name)
        if not candidates:
            return Verification(name, False, None, None, reason)
        (claim,) = candidates
        reason = decision.refusal(claim.score, claim.phrase_score, threshold)
        return Verification(name, reason is None, claim.score, claim.phrase_score, reason, *span)

    def listen(
        self,
        *,
        rate: int = 16000,
        false_accept_rate: float = decision.LISTEN_RATE,
        rejections: bool = False,
    ) -> Listener:
        """Return a listener for one live stream, whose sample rate is `rate`.

        `false_accept_rate` is the share of strangers who may be named, each time that they say an
        enrolled phrase. With `rejections`, a phrase in a refused voice gives an event too.
        """
        return Listener(
            self._roster,
            self._recipe,
            rate=rate,
            false_accept_rate=false_accept_rate,
            rejections=rejections,
        )

    def remove(self, name: str, *, progress: Progress = quietly) -> None:
        """Erase a speaker from the file, and from whatever the bank has learnt."""
        name = clean_name(name)

        def erase() -> None:
            if not self._store.take_count(name):
                raise unknown_speaker(name)
            with open_spool(None) as nobody:
                apply_change(
                    self._store,
                    self._roster,
                    self._recipe,
                    takes=nobody,
                    removed=name,
                    progress=progress,
                )

        self._store.change(erase)

    def takes(self, name: str) -> list[Take]:
        """Return a speaker's takes, oldest first."""
        name = clean_name(name)
        if not (held := self._store.takes(name)):
            raise unknown_speaker(name)
        return [describe_take(features, self.recipe) for features in held]

    def remove_take(self, name: str, take_id: str, *, progress: Progress = quietly) -> None:
        """Erase one take from the file, and from whatever the bank has learnt.

        A speaker's last take is an EnrolmentError: `remove` erases the speaker.
        """
        name = clean_name(name)

        def erase() -> None:
            with open_spool(None) as takes:
                takes[name] = without_take(self._store.takes(name), take_id, name)
                apply_change(
                    self._store,
                    self._roster,
                    self._recipe,
                    takes=takes,
                    replacing=True,
                    progress=progress,
                )

        self._store.change(erase)

    def voiceprint(self, name: str) -> Voiceprint:
        """Return the arrays that stand for a speaker. Their meaning is the recipe's."""
        key, detail = self._store.voiceprint(clean_name(name))
        return Voiceprint(np.frombuffer(key, KEY_TYPE), unpack(detail))

    def backup(self, path: FilePath) -> None:
        """Copy the bank to a new file, even while others use it. It appears whole or not at all."""
        self._store.database.copy_to(as_path(path))

    def export_speakers(self, path: FilePath, names: Names) -> None:
        """Write the takes of one or more speakers to a new, private file. They stay enrolled."""
        from speakerid.bank.exports import write_export

        write_export(as_path(path), self._store, self.recipe, self._network, _chosen(names))

    def import_speakers(
        self,
        path: FilePath,
        names: Names | None = None,
        *,
        rename: Mapping[str, str] | None = None,
        existing: Existing = "error",
        progress: Progress = quietly,
    ) -> dict[str, Enrolment]:
        """Enrol everyone in an export, or only `names`, in one change, as `enroll_many` would.

        `rename` maps names in the file to names in this bank. A file that is damaged, or whose
        features are another recipe's, is a BankError, and nothing changes.
        """
        from speakerid.bank.exports import read_export

        export = read_export(as_path(path))
        export.check_recipe(self.recipe)
        export.check_network(self._network)
        chosen = export.choose(None if names is None else _chosen(names), rename or {})
        model = self._roster.model()
        offers = {
            new: export.offers(old, self.recipe, self._network, model)
            for new, old in chosen.items()
        }
        return self._admit(offers, existing, progress, vetted=True)

    def calibrate(
        self,
        takes: Mapping[str, Recordings],
        tests: Mapping[str, Recordings],
        *,
        dry_run: bool = False,
        progress: Progress = quietly,
    ) -> "list[HeldOutRates]":
        """Fit the thresholds to labelled recordings, and return the error rates before and after.

        Both map the names of 20 or more people, who all say one phrase, to their recordings. They
        are not enrolled, and nothing of them is kept. Too few are a ModelError.
        """
        from speakerid.bank.calibrating import calibrate

        calibration, rates = calibrate(
            self._recipe, self._roster.background, takes, tests, progress
        )
        if not dry_run:
            self._store.put_part(CALIBRATION_PART, pack(calibration._asdict()))
        return rates

    def undo_calibration(self) -> bool:
        """Go back to the shipped calibration, and say whether that is a change."""
        if self._store.optional_part(CALIBRATION_PART) is None:
            return False
        self._store.put_part(CALIBRATION_PART, None)
        return True

    def load_embedder(self) -> None:
        """Load any network now, not with the first recording. A missing file is a ModelError."""
        if self._network:
            self._network.load()

    def close(self) -> None:
        """Let go of the file. Every change is already saved."""
        self._store.database.close()

    @property
    def embedder(self) -> str | None:
        """Where the bank's network is, or None if it has none."""
        return self._network.source if self._network else None

    @property
    def speakers(self) -> list[str]:
        """The enrolled names, sorted."""
        return list(self.take_counts)

    @property
    def take_counts(self) -> dict[str, int]:
        """How many takes the bank holds of each speaker, sorted by name."""
        return dict(sorted(self._store.take_counts().items()))

    def __len__(self) -> int:
        return self._store.count()

    def __contains__(self, name: str) -> bool:
        return bool(self._store.take_count(clean_name(name)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_new(self, names: Iterable[str]) -> None:
        with self._store.reading():
            taken = [name for name in names if self._store.take_count(name)]
        if taken:
            others = f" (and {len(taken) - 1:,} more)" if taken[1:] else ""
            raise SpeakerExistsError(
                f"{taken[0]!r}{others} is already enrolled",
                'set the option "existing" to "add" to add takes, or to "replace" to start again',
            )

    def _admit(
        self,
        offers: Mapping[str, Iterable[Offer]],
        existing: Existing,
        progress: Progress,
        *,
        vetted: bool = False,
    ) -> dict[str, Enrolment]:
        """Review each speaker's takes, then enrol those who have any in one change."""
        if existing not in ("error", "add", "replace"):
            raise SettingsError(f'existing must be "error", "add" or "replace"; got {existing!r}')
        if existing == "error":
            self._check_new(offers)

        reviews: dict[str, list[TakeFeedback]] = {}
        owners = TakeOwners(self._store, replaced=offers if existing == "replace" else ())
        with open_spool(self._store.database.path) as reviewed:
            # The slow part comes before the lock, so that other writers go on meanwhile.
            for name, offered in offers.items():
                held = self._store.takes(name) if existing == "add" else []
                reviews[name], kept = feedback.review_takes(
                    offered, held, self._roster, owners, name=name, vetted=vetted
                )
                if kept:
                    reviewed[name] = kept
                progress("Reading takes", len(reviews), len(offers))
            takes = reviewed
            if any(reviewed):
                takes = self._store.change(
                    lambda: self._commit(reviewed.copy(), reviews, existing, progress)
                )
            return {name: self._enrolment(name, review, takes) for name, review in reviews.items()}

    def _commit(
        self,
        takes: Spool,
        reviews: Mapping[str, list[TakeFeedback]],
        existing: Existing,
        progress: Progress,
    ) -> Spool:
        """Within `Store.change`, store the takes. Return all takes of those who were changed."""
        # Another writer may have touched these names since they were last looked at.
        if existing == "error":
            self._check_new(takes)
        elif existing == "add":
            for name in takes:
                takes[name] = list(dict.fromkeys(self._store.takes(name) + takes[name]))
                feedback.check_take_count(takes.count(name), name)
        else:
            for name in list(takes):
                if feedback.any_unreadable(reviews[name]) and self._store.take_count(name):
                    del takes[name]
        if any(takes):
            apply_change(
                self._store,
                self._roster,
                self._recipe,
                takes=takes,
                replacing=existing == "replace",
                progress=progress,
            )
        return takes

    def _enrolment(self, name: str, review: list[TakeFeedback], takes: Spool) -> Enrolment:
        enrolled = name in takes
        if not enrolled:
            review = [dataclasses.replace(take, used=False) for take in review]
        total = takes.count(name) if enrolled else self._store.take_count(name)
        return Enrolment(name, enrolled, review, total, feedback.more_takes_advised(review, total))

    def _compare(self, recording: Recording, *, top: int, claimed: str | None) -> _Comparison:
        parties = [find_speech(party) for party in load_parties(recording)]

        def compare(snapshot: Snapshot) -> _Comparison:
            size, gallery = len(snapshot.names), snapshot.gallery
            if claimed is not None and claimed not in snapshot.rows:
                raise unknown_speaker(claimed)
            row = None if claimed is None else snapshot.rows[claimed]
            if gallery:
                finder = Finder(self._recipe, gallery, snapshot.searching, min(top, size), row)
                if finding := finder.best(parties):
                    candidates = _candidates(finding.evidence, snapshot.names, top=top, claimed=row)
                    span = finding.speech.span
                    return _Comparison(candidates, size, None, span, finder.fits_another(finding))
            if all(party.problem for party in parties):
                return _Comparison([], size, parties[0].problem)
            return _Comparison([], size, DIFFERENT_BANDWIDTH if gallery else EMPTY_BANK)

        return self._roster.consult(compare)


def _chosen(names: Names) -> list[str]:
    """Return clean names, each once. A lone name may stand for a list."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    if chosen := list(dict.fromkeys(map(clean_name, names))):
        return chosen
    raise SettingsError("name at least one speaker")


def _spellings(speakers: Mapping[str, Recordings]) -> dict[str, list[str]]:
    """Group the keys that spell the same name."""
    if not isinstance(speakers, Mapping):
        raise SettingsError(
            f"expected a mapping from names to recordings, not {type(speakers).__name__}"
        )
    spellings: dict[str, list[str]] = {}
    for typed in speakers:
        spellings.setdefault(clean_name(typed), []).append(typed)
    return spellings


def _candidates(
    evidence: Evidence, names: list[str], *, top: int, claimed: int | None
) -> list[Candidate]:
    if claimed is None:
        chosen = np.lexsort((evidence.rows, -evidence.voice))[:top]
    else:
        chosen = np.flatnonzero(evidence.rows == claimed)
    rows, voices = evidence.rows[chosen].tolist(), evidence.voice[chosen].tolist()
    phrases = [None] * len(rows) if evidence.phrase is None else evidence.phrase[chosen].tolist()
    threshold = decision.voice_threshold(decision.VERIFY_RATE)
    return [
        Candidate(names[row], voice, phrase, decision.refusal(voice, phrase, threshold) is None)
        for row, voice, phrase in zip(rows, voices, phrases, strict=True)
    ]
