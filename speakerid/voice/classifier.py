"""The voice classifier, with scikit-learn's conventions."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from speakerid.audio import Recording
from speakerid.errors import ModelError, SettingsError
from speakerid.model_files import ModelFile, nest, section
from speakerid.voice.acoustics.curves import RATE
from speakerid.voice.batch import read_vowels
from speakerid.voice.calibration import Calibration
from speakerid.voice.cases import Cases, Scores, Training, number_classes, number_people
from speakerid.voice.facts import INPUTS, encode_facts
from speakerid.voice.systems import find_system
from speakerid.voice.systems.base import Voters
from speakerid.voice.verdict import TOO_LITTLE_BANDWIDTH, UNDECIDED, Verdict, alpha_vote
from speakerid.voice.vowel import FULL_BAND, Vowel, read_vowel, shared_band, within_band

Recordings = Iterable[Recording | Vowel]

MODEL_FILE = ModelFile("voice model", version=1)


class NotTrainedError(ModelError, NotFittedError):
    """The classifier was used before `fit`."""


class VoiceClassifier(ClassifierMixin, BaseEstimator):
    """Tells two or more classes of voice apart by a sustained /a/. It is no diagnosis.

    Args:
        system: a name in `SYSTEMS`: the default, or one of the papers'.
        inputs: "age", "sex" or both, for the default system to use beside the audio. Every
            method then needs `ages` or `sexes`, in which None stands for an unknown value.
        alpha: the share of the five CNNs that must agree, or `classify` says "undecided".
        random_state: the seed of the inner folds and of the learners.

    Attributes:
        classes_: the labels, sorted.
        band_: the Hz up to which the model listens, which every training recording reached.
    """

    def __init__(
        self,
        system: str = "default",
        *,
        inputs: Sequence[str] = (),
        alpha: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self.system = system
        self.inputs = inputs
        self.alpha = alpha
        self.random_state = random_state

    def fit(
        self,
        recordings: Recordings,
        labels: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        ages: ArrayLike | None = None,
        sexes: ArrayLike | None = None,
    ) -> Self:
        """Learn from at least two people in each class.

        `groups` says who spoke each recording. Give it if anyone was recorded twice: each person
        then counts once, and probabilities are calibrated on people whom the model has not heard.
        """
        self.check_settings()
        classes, targets = number_classes(labels)
        people = number_people(groups, classes, targets, least=2)
        facts = encode_facts(self.inputs, len(targets), ages=ages, sexes=sexes)
        vowels = read_vowels(recordings)
        if len(vowels) != len(targets):
            raise SettingsError(f"got {len(vowels)} recordings and {len(targets)} labels")
        refuse_silence(vowels)
        band = shared_band(vowels)
        cases = Cases([within_band(vowel, band) for vowel in vowels], band, facts)
        training = Training(cases, targets, people, int(self.random_state))
        self.scorer_, self.calibration_ = find_system(self.system).train(training)
        self.classes_, self.band_ = classes, band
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
        scores = self._scores(self.cases(recordings, ages=ages, sexes=sexes))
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
        scores = self._scores(self.cases(recordings, ages=ages, sexes=sexes))
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(
        self,
        recordings: Recordings,
        *,
        ages: ArrayLike | None = None,
        sexes: ArrayLike | None = None,
    ) -> NDArray[np.float64]:
        """(recordings, classes) probabilities, for classes as common as in the training set."""
        return self.probabilities(self._scores(self.cases(recordings, ages=ages, sexes=sexes)))

    def classify(
        self, recording: Recording | Vowel, *, age: float | None = None, sex: str | None = None
    ) -> Verdict:
        """Give one recording a label and a probability, or say why it gets none."""
        vowel = read_vowel(recording)
        ages, sexes = None if age is None else [age], None if sex is None else [sex]
        cases = self.cases([vowel], ages=ages, sexes=sexes)
        if vowel.problem:
            return Verdict(reason=vowel.problem)
        if vowel.bandwidth < self.band_:
            return Verdict(reason=TOO_LITTLE_BANDWIDTH)
        scores = self._scores(cases)
        labels, chances = self.classes_.tolist(), self.probabilities(scores)[0].tolist()
        probabilities = dict(zip(labels, chances, strict=True))
        best = scores.argmax()
        if isinstance(self.scorer_, Voters):
            best = alpha_vote(self.scorer_.opinions(cases), self.alpha)[0]
        if best < 0:
            return Verdict(reason=UNDECIDED, probabilities=probabilities)
        return Verdict(labels[best], chances[best], probabilities=probabilities)

    def save(self, path: str | os.PathLike[str]) -> None:
        self._check_trained()
        settings = {
            "system": self.system,
            "inputs": list(self.inputs),
            "alpha": float(self.alpha),
            "random_state": int(self.random_state),
            "classes": self.classes_.tolist(),
            "band": self.band_,
        }
        scorer, calibration = self.scorer_.arrays(), vars(self.calibration_)
        arrays = nest("scorer", scorer) | nest("calibration", calibration)
        MODEL_FILE.write(path, settings, arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model. Nothing in the file is executed."""
        settings, arrays = MODEL_FILE.read(path)
        try:
            model = cls(
                settings["system"],
                inputs=tuple(settings["inputs"]),
                alpha=settings["alpha"],
                random_state=settings["random_state"],
            )
            model.check_settings()
            model.classes_, model.band_ = np.array(settings["classes"]), settings["band"]
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("it holds a number that is not finite")
            model.scorer_ = find_system(model.system).restore(section("scorer", arrays))
            model.calibration_ = Calibration(**section("calibration", arrays))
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

    def cases(
        self, recordings: Recordings, *, ages: ArrayLike | None, sexes: ArrayLike | None
    ) -> Cases:
        """The recordings as `scorer_` takes them."""
        self._check_trained()
        vowels = [within_band(vowel, self.band_) for vowel in read_vowels(recordings)]
        facts = encode_facts(self.inputs, len(vowels), ages=ages, sexes=sexes)
        return Cases(vowels, self.band_, facts)

    def probabilities(self, scores: Scores) -> NDArray[np.float64]:
        """Calibrate the scores of `scorer_`."""
        return softmax(self.calibration_.logits([scores]), axis=1)

    def _scores(self, cases: Cases) -> Scores:
        return self.scorer_.scores(cases) if len(cases) else np.empty((0, len(self.classes_)))

    def _check_trained(self) -> None:
        if not hasattr(self, "scorer_"):
            raise NotTrainedError("the classifier has not been trained; call fit or load first")

    def _check_parts_agree(self) -> None:
        """Scoring one buzz shows that the arrays fit each other, whatever the system."""
        if not (isinstance(self.band_, int) and 0 < self.band_ <= FULL_BAND):
            raise ValueError(f"its band is {self.band_!r}")
        if not np.array_equal(number_classes(self.classes_)[0], self.classes_):
            raise ValueError("its classes repeat or are out of order")
        buzz = (np.arange(RATE // 4) % 100 / 200, RATE)
        with np.errstate(all="ignore"):
            scores = self._scores(self.cases([buzz], ages=[np.nan], sexes=[""]))
            chances = self.probabilities(scores)
        if {scores.shape, chances.shape} != {(1, len(self.classes_))}:
            raise ValueError("its arrays do not match its classes")
        if not np.isfinite([scores, chances]).all():
            raise ValueError("its scores are not finite")


def refuse_silence(vowels: list[Vowel]) -> None:
    """A voice too rough to have a pitch is worth learning from. A dead microphone is not."""
    if silent := [vowel.name for vowel in vowels if not vowel.samples.any()]:
        raise ModelError("\n".join(f"{name}: it is silent; leave it out" for name in silent))
