"""The voice classifier, with scikit-learn's conventions."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from speakerid.audio import Recording
from speakerid.errors import ModelError, SettingsError
from speakerid.model_files import nest, section
from speakerid.voice.acoustics.curves import RATE
from speakerid.voice.band_model import BandModel
from speakerid.voice.batch import read_vowels, refuse_silence
from speakerid.voice.cases import (
    Cases,
    Rows,
    Training,
    count_people,
    match_classes,
    number_classes,
    number_people,
)
from speakerid.voice.facts import INPUTS, encode_facts
from speakerid.voice.model_file import MODEL_FILE, upgraded
from speakerid.voice.prevalence import Prevalence, check_prevalence, local_shares
from speakerid.voice.surroundings import SIMULATED, Surroundings
from speakerid.voice.systems import find_system
from speakerid.voice.verdict import (
    TOO_LITTLE_BANDWIDTH,
    UNDECIDED,
    Judgements,
    Verdict,
    alpha_vote,
)
from speakerid.voice.vowel import FULL_BAND, Vowel, choose_band, read_vowel, served_bands

Recordings = Iterable[Recording | Vowel]

FEWEST_TO_TRAIN = 2
FEWEST_TO_RECALIBRATE = 5


class NotTrainedError(ModelError, NotFittedError):
    """The classifier was used before `fit`."""


class VoiceClassifier(ClassifierMixin, BaseEstimator):
    """Tells two or more classes of voice apart by a sustained /a/. It is no diagnosis.

    Args:
        system: a name in `SYSTEMS`: the default, or one of the papers'.
        inputs: "age", "sex" or both, for the default system to use beside the audio. Every
            method then needs `ages` or `sexes`, in which None stands for an unknown value.
        alpha: the share of the five CNNs that must agree, or `classify` says "undecided".
        prevalence: the share of people with disease where the model is used, or a share for each
            of some labels. It moves the probabilities, not the labels, and may be set at any time.
        random_state: the seed of the inner folds and of the learners.

    Attributes:
        classes_: the labels, sorted.
        bands_: a model for each band, by the Hz up to which it listens. The widest is the one
            that every training recording filled, and the other is a telephone's.
        shares_: how common each class was in training, or at the last recalibration.
    """

    def __init__(
        self,
        system: str = "default",
        *,
        inputs: Sequence[str] = (),
        alpha: float = 0.5,
        prevalence: Prevalence | None = None,
        random_state: int = 0,
    ) -> None:
        self.system = system
        self.inputs = inputs
        self.alpha = alpha
        self.prevalence = prevalence
        self.random_state = random_state

    def fit(
        self,
        recordings: Recordings,
        labels: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        ages: ArrayLike | None = None,
        sexes: ArrayLike | None = None,
        surroundings: Surroundings = SIMULATED,
    ) -> Self:
        """Learn from at least two people in each class.

        `groups` says who spoke each recording. Give it if anyone was recorded twice: each person
        then counts once, and probabilities are calibrated on people whom the model has not heard.
        `surroundings` are measured rooms and noises for the default system to train through.
        """
        self.check_settings()
        classes, targets = number_classes(labels)
        people = number_people(groups, classes, targets, least=FEWEST_TO_TRAIN)
        facts = encode_facts(self.inputs, len(targets), ages=ages, sexes=sexes)
        vowels = _read_labelled(recordings, targets)
        system, seed, bands = find_system(self.system), int(self.random_state), {}
        for top in served_bands(vowels):
            cases = Cases.within(top, vowels, facts)
            training = Training(cases, targets, people, seed, surroundings)
            bands[top] = BandModel.train(system, training)
        self.classes_, self.bands_ = classes, bands
        self.shares_: NDArray[np.float64] | None = training.shares
        return self

    def recalibrate(
        self,
        recordings: Recordings,
        labels: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        ages: ArrayLike | None = None,
        sexes: ArrayLike | None = None,
    ) -> Self:
        """Fit the thresholds and probabilities to another clinic, on people new to the model.

        Each class needs five people, and is better served by twenty. A band that too few of
        their recordings fill is left as it was.
        """
        self._check_trained()
        targets = match_classes(labels, self.classes_)
        people = number_people(groups, self.classes_, targets, least=FEWEST_TO_RECALIBRATE)
        facts = encode_facts(self.inputs, len(targets), ages=ages, sexes=sexes)
        vowels = _read_labelled(recordings, targets)
        bands = {}
        for top, model in self.bands_.items():
            rows = np.flatnonzero([vowel.bandwidth >= top for vowel in vowels])
            counts = count_people(targets[rows], people[rows], len(self.classes_))
            if counts.min() >= FEWEST_TO_RECALIBRATE:
                cases = Cases.within(top, [vowels[row] for row in rows], facts[rows])
                local = Training(cases, targets[rows], people[rows], int(self.random_state))
                bands[top] = model.recalibrated(local)
        if not bands:
            raise ModelError(
                f"too few of the recordings reach {min(self.bands_)} Hz, as this model needs"
            )
        self.bands_, self.shares_ = self.bands_ | bands, local.shares
        return self

    def decision_function(
        self,
        recordings: Recordings,
        *,
        ages: ArrayLike | None = None,
        sexes: ArrayLike | None = None,
    ) -> NDArray[np.float64]:
        """A finite score for each recording that decodes, even one that `classify` would refuse.

        With two classes it is above 0 for the later one. With more it is (recordings, classes).
        """
        scores = self.judge(recordings, ages=ages, sexes=sexes).scores
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(
        self,
        recordings: Recordings,
        *,
        ages: ArrayLike | None = None,
        sexes: ArrayLike | None = None,
    ) -> np.ndarray:
        """The label with the best score for each recording.

        The default system picks the class that the recording fits best, however rare it is. That
        need not be the most probable class of `predict_proba`.
        """
        scores = self.judge(recordings, ages=ages, sexes=sexes).scores
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(
        self,
        recordings: Recordings,
        *,
        ages: ArrayLike | None = None,
        sexes: ArrayLike | None = None,
    ) -> NDArray[np.float64]:
        """(recordings, classes) probabilities, for classes as common as `prevalence` says."""
        return self.judge(recordings, ages=ages, sexes=sexes).probabilities(self.priors())

    def classify(
        self, recording: Recording | Vowel, *, age: float | None = None, sex: str | None = None
    ) -> Verdict:
        """Give one recording a label and a probability, or say why it gets none."""
        vowel = read_vowel(recording)
        ages, sexes = None if age is None else [age], None if sex is None else [sex]
        encode_facts(self.inputs, 1, ages=ages, sexes=sexes)  # A wrong age is never passed over.
        priors = self.priors()
        if reason := self.refusal(vowel):
            return Verdict(reason=reason)
        found = self.judge([vowel], ages=ages, sexes=sexes)
        labels, chances = self.classes_.tolist(), found.probabilities(priors)[0].tolist()
        details = dict(zip(labels, chances, strict=True)), int(found.bands[0]), found.doubts[0]
        best = found.scores.argmax()
        if found.opinions is not None:
            best = alpha_vote(found.opinions, self.alpha)[0]
        if best < 0:
            return Verdict(None, None, UNDECIDED, *details)
        return Verdict(labels[best], chances[best], None, *details)

    def refusal(self, vowel: Vowel) -> str | None:
        """Why `classify` would not judge this vowel, or None."""
        too_narrow = vowel.bandwidth < min(self.bands_)
        return vowel.problem or (TOO_LITTLE_BANDWIDTH if too_narrow else None)

    def judge(
        self,
        recordings: Recordings,
        *,
        ages: ArrayLike | None = None,
        sexes: ArrayLike | None = None,
    ) -> Judgements:
        """All that the model makes of each recording, in the widest band that it fills."""
        self._check_trained()
        vowels = read_vowels(recordings)
        facts = encode_facts(self.inputs, len(vowels), ages=ages, sexes=sexes)
        tops = np.array([choose_band(vowel, self.bands_) for vowel in vowels], np.intp)
        if not vowels:
            nothing = np.empty((0, len(self.classes_)))
            return Judgements(nothing, nothing, tops, np.empty(0, object), None)
        rows = {top: np.flatnonzero(tops == top) for top in set(tops.tolist())}
        parts = [
            self.bands_[top].judge(Cases.within(top, [vowels[row] for row in own], facts[own]))
            for top, own in rows.items()
        ]
        return Judgements.gather(parts, np.concatenate(list(rows.values())))

    def priors(self) -> NDArray[np.float64]:
        """How common the probabilities take each class to be."""
        self._check_trained()
        if self.shares_ is None:  # They are still inside the calibration.
            if self.prevalence is not None:
                raise SettingsError(
                    "this model does not record how common each label was; "
                    "train or recalibrate it before giving a prevalence"
                )
            return np.ones(len(self.classes_))
        if self.prevalence is None:
            return self.shares_
        return local_shares(self.prevalence, self.classes_.tolist(), self.shares_)

    def save(self, path: str | os.PathLike[str]) -> None:
        priors = self.priors()
        settings = {
            "system": self.system,
            "inputs": list(self.inputs),
            "alpha": float(self.alpha),
            "prevalence": None if self.prevalence is None else priors.tolist(),
            "random_state": int(self.random_state),
            "classes": self.classes_.tolist(),
            "bands": list(self.bands_),
        }
        arrays = {} if self.shares_ is None else {"shares": self.shares_}
        for top, model in self.bands_.items():
            arrays |= nest(str(top), model.arrays())
        MODEL_FILE.write(path, settings, arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model. Nothing in the file is executed."""
        settings, stored = MODEL_FILE.read(path)
        try:
            if not all(np.isfinite(array).all() for array in stored.values()):
                raise ValueError("it holds a number that is not finite")
            settings, arrays = upgraded(settings, dict(stored))
            classes, prevalence = settings["classes"], settings["prevalence"]
            model = cls(
                settings["system"],
                inputs=tuple(settings["inputs"]),
                alpha=settings["alpha"],
                prevalence=prevalence and dict(zip(classes, prevalence, strict=True)),
                random_state=settings["random_state"],
            )
            model.check_settings()
            model.classes_, model.shares_ = np.array(classes), arrays.get("shares")
            model.bands_ = {
                top: BandModel.restore(find_system(model.system), section(str(top), arrays))
                for top in settings["bands"]
            }
            model._check_parts_agree()
        except (SettingsError, LookupError, TypeError, ValueError, RuntimeError) as error:
            raise ModelError(f"{path}: the model is damaged: {error}") from None
        return model

    def check_settings(self) -> None:
        """Raise now what `fit` would raise about the arguments of the constructor."""
        find_system(self.system)
        if isinstance(self.inputs, str) or not set(self.inputs) <= set(INPUTS):
            raise SettingsError(f'inputs must list "age", "sex" or both; got {self.inputs!r}')
        if self.inputs and self.system != "default":
            raise SettingsError("only the default system takes age and sex")
        if not (isinstance(self.alpha, Real) and 0.5 <= float(self.alpha) <= 1):
            raise SettingsError(f"alpha must be from 0.5 to 1; got {self.alpha!r}")
        if not (isinstance(self.random_state, Integral) and 0 <= int(self.random_state) < 2**32):
            raise SettingsError(f"the seed must be from 0 to 2³² − 1; got {self.random_state!r}")
        if self.prevalence is not None:
            check_prevalence(self.prevalence)

    def _check_trained(self) -> None:
        if not hasattr(self, "bands_"):
            raise NotTrainedError("the classifier has not been trained; call fit or load first")

    def _check_parts_agree(self) -> None:
        """Scoring one buzz shows that the arrays fit each other, whatever the system."""
        if not self.bands_ or not all(top in range(1, FULL_BAND + 1) for top in self.bands_):
            raise ValueError(f"its bands are {list(self.bands_)}")
        if not np.array_equal(number_classes(self.classes_)[0], self.classes_):
            raise ValueError("its classes repeat or are out of order")
        buzz = read_vowel((np.arange(RATE // 4) % 100 / 200, RATE))
        facts = encode_facts(self.inputs, 1, ages=[np.nan], sexes=[""])
        for top, model in self.bands_.items():
            with np.errstate(all="ignore"):
                found = model.judge(Cases.within(top, [buzz], facts))
                chances = found.probabilities(self.priors())
            if {found.scores.shape, chances.shape} != {(1, len(self.classes_))}:
                raise ValueError("its arrays do not match its classes")
            if not (np.isfinite([found.scores, chances]).all() and (self.priors() > 0).all()):
                raise ValueError("its scores are not finite")


def _read_labelled(recordings: Recordings, targets: Rows) -> list[Vowel]:
    vowels = read_vowels(recordings)
    if len(vowels) != len(targets):
        raise SettingsError(f"got {len(vowels)} recordings and {len(targets)} labels")
    refuse_silence(vowels)
    return vowels
