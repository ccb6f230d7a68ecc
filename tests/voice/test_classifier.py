import numpy as np
import pytest
import soxr
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import cross_val_score

from speakerid.errors import ModelError, SettingsError
from speakerid.voice import VoiceClassifier, read_vowels
from speakerid.voice.calibration import Calibration, even_thresholds
from speakerid.voice.cases import deal_people, hold_out
from speakerid.voice.systems import SYSTEMS
from speakerid.voice.systems.base import as_scores
from speakerid.voice.systems.mixtures import equal_error_threshold
from tests.voice.vowels import RATE, clinic, vowel

QUICK_SYSTEMS = [name for name in SYSTEMS if name != "cnn"]


@pytest.fixture(scope="module")
def three_kinds():
    kinds = ["breathy", "normal", "rough"]
    sets = clinic(kinds, 12), clinic(kinds, 5, seed=200)
    return [(read_vowels(recordings), labels) for recordings, labels in sets]


@pytest.mark.parametrize("system", QUICK_SYSTEMS)
def test_each_system_learns_and_survives_saving(system, taught, unheard, tmp_path):
    vowels, labels = unheard
    model = VoiceClassifier(system).fit(*taught)
    assert model.score(vowels, labels) > 0.9
    scores = model.decision_function(vowels)
    np.testing.assert_array_equal(model.classes_[(scores > 0) * 1], model.predict(vowels))
    model.save(tmp_path / "model")
    loaded = VoiceClassifier.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.decision_function(vowels), scores, rtol=1e-5)
    np.testing.assert_allclose(loaded.predict_proba(vowels), model.predict_proba(vowels), 1e-5)


@pytest.mark.parametrize("system", QUICK_SYSTEMS)
def test_each_system_takes_three_classes(system, three_kinds):
    taught, (vowels, labels) = three_kinds
    model = VoiceClassifier(system).fit(*taught)
    assert model.decision_function(vowels).shape == (15, 3)
    np.testing.assert_allclose(model.predict_proba(vowels).sum(axis=1), 1)
    assert model.score(vowels, labels) > (0.9 if system == "default" else 0.5)


@pytest.mark.parametrize("system", QUICK_SYSTEMS)
@pytest.mark.parametrize("first", [0, 10])
@pytest.mark.filterwarnings("error")
def test_each_system_trains_on_a_class_of_two(system, first, taught):
    vowels, labels = (each[first:14] for each in taught)
    assert np.isfinite(VoiceClassifier(system).fit(vowels, labels).predict_proba(vowels)).all()


def test_classify_agrees_with_the_batch_methods(model, unheard):
    vowels, labels = unheard
    for each, label, chances in zip(vowels, labels, model.predict_proba(vowels), strict=True):
        verdict = model.classify(each)
        assert (verdict.label, verdict.reason) == (label, None)
        assert verdict.probability == pytest.approx(chances.max(), rel=1e-5)
    assert model.predict([]).shape == (0,)


def test_scikit_learn_can_clone_and_cross_validate(taught):
    assert clone(VoiceClassifier("svm", random_state=3)).random_state == 3
    assert cross_val_score(VoiceClassifier(), *taught, cv=2, scoring="roc_auc").min() > 0.95
    with pytest.raises(NotFittedError):
        VoiceClassifier().predict(taught[0])


@pytest.mark.parametrize("names", [(3, 7), (False, True), ("정상", "환자")])
def test_two_people_a_class_suffice_and_labels_keep_their_type(taught, names, tmp_path):
    vowels, labels = taught[0][10:14], [names[0], names[0], names[1], names[1]]
    VoiceClassifier().fit(vowels, labels).save(tmp_path / "model")
    found = VoiceClassifier.load(tmp_path / "model").predict(vowels).tolist()
    assert found == labels
    assert type(found[0]) is type(labels[0])


@pytest.mark.usefixtures("no_telephone_band")
def test_repeated_recordings_of_a_person_bring_no_confidence(taught):
    """With labels that mean nothing, only recognising people could look like skill."""
    normal, rng = taught[0][:12], np.random.default_rng(0)
    shuffles = [np.tile(rng.permutation([0, 1] * 6), 4) for _ in range(8)]

    def confidence(groups):
        models = (VoiceClassifier().fit(normal * 4, labels, groups) for labels in shuffles)
        return np.median([model.predict_proba(normal).max(axis=1).mean() for model in models])

    assert confidence(list(range(12)) * 4) < 0.7 < 0.9 < confidence(None)


def test_everyone_may_be_recorded_under_both_labels(taught, unheard):
    before_and_after = list(range(12)) * 2
    assert VoiceClassifier().fit(*taught, before_and_after).score(*unheard) > 0.9


def test_a_fold_that_takes_away_a_whole_class_is_refused():
    targets, people = np.array([0, 0, 1, 1, 1]), np.array([0, 1, 0, 0, 2])
    with pytest.raises(ModelError, match="same fold"):
        hold_out(people != 1, targets, people, least=1)


@pytest.mark.usefixtures("no_telephone_band")
def test_a_rare_class_is_found_and_its_probability_stays_low():
    """The classes overlap, and one person in six is ill."""

    def sample(seed):
        rng, ill = np.random.default_rng(seed), np.arange(120) % 6 == 0
        levels, pitches = rng.normal(24 - 4 * ill, 4), rng.uniform(110, 230, 120)
        voices = enumerate(zip(levels, pitches, strict=True), 1000 * seed)
        sounds = [vowel(n, hnr=hnr, pitch=pitch, seconds=0.3) for n, (hnr, pitch) in voices]
        return read_vowels([(sound, RATE) for sound in sounds]), ill

    model, (vowels, ill) = VoiceClassifier().fit(*sample(0)), sample(1)
    found = model.predict(vowels)
    assert min(found[ill].mean(), 1 - found[~ill].mean()) >= 0.5
    assert model.predict_proba(vowels)[:, 1].mean() == pytest.approx(1 / 6, abs=0.06)


def test_age_is_used_only_on_request(model, taught):
    vowels, labels = taught
    ages = [25, 70] * 12
    plain = VoiceClassifier().fit(vowels, labels, ages=ages)
    np.testing.assert_array_equal(plain.decision_function(vowels), model.decision_function(vowels))

    aged = VoiceClassifier(inputs=["age"]).fit(vowels, ["young", "old"] * 12, ages=ages)
    assert [aged.classify(vowels[0], age=age).label for age in (22, 75)] == ["young", "old"]
    with pytest.raises(SettingsError, match="age, which was not given"):
        aged.classify(vowels[0])
    with pytest.raises(SettingsError, match="must be in years"):
        aged.classify(vowels[0], age=1975)


def test_a_model_cannot_learn_that_one_class_came_by_telephone():
    recordings, _ = clinic(["normal"], 32)
    narrow = [(soxr.resample(samples, RATE, 8000), 8000) for samples, _ in recordings]
    model = VoiceClassifier().fit(recordings[:12] + narrow[12:24], [0] * 12 + [1] * 12)
    assert max(model.bands_) < 4000
    wide, cut = (model.predict_proba(each[24:]) for each in (recordings, narrow))
    np.testing.assert_allclose(wide, cut, atol=0.03)
    assert model.classify(narrow[-1]).reason is None


@pytest.mark.parametrize(
    ("settings", "labels", "groups", "error", "message"),
    [
        ({}, "aaaa", None, ModelError, "at least two labels"),
        ({}, "aaab", None, ModelError, "'b' has 1"),
        ({}, "aabb", [1, 1, 2, 3], ModelError, "'a' has 1"),
        ({}, "aabb", [1, 2], SettingsError, "2 groups and 4 labels"),
        ({}, "aabbb", None, SettingsError, "4 recordings and 5 labels"),
        ({}, ["a", "a", "b", None], None, SettingsError, "none missing"),
        ({}, ["a", "a", np.nan, np.nan], None, SettingsError, "none missing"),
        ({"system": "svn"}, "aabb", None, SettingsError, "must be one of"),
        ({"inputs": "age"}, "aabb", None, SettingsError, "inputs must list"),
        ({"system": "svm", "inputs": ["age"]}, "aabb", None, SettingsError, "only the default"),
        ({"prevalence": 5}, "aabb", None, SettingsError, "such as 0.05"),
        ({"alpha": 0.2}, "aabb", None, SettingsError, "alpha"),
    ],
)
def test_bad_input_names_its_cause(taught, settings, labels, groups, error, message):
    with pytest.raises(error, match=message):
        VoiceClassifier(**settings).fit(taught[0][:4], list(labels), groups)


def test_a_silent_recording_is_not_learnt(taught):
    with pytest.raises(ModelError, match="silent"):
        VoiceClassifier().fit([*taught[0][:3], (np.zeros(RATE), RATE)], list("aabb"))


def test_calibration_is_logistic_regression():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(20000, 2))
    targets = (inputs @ [2, 0.5] - 1 > rng.logistic(size=len(inputs))) * 1
    members = [as_scores(column) for column in inputs.T]
    logits = Calibration.fit(members, targets, np.ones(len(targets))).logits(members)
    expected = LogisticRegression(C=1e6).fit(inputs, targets).decision_function(inputs)
    np.testing.assert_allclose(logits @ [-1, 1], expected, atol=0.03)


def test_calibration_never_turns_scores_over():
    backwards = as_scores(np.array([2.0, 1, -1, -2]))
    assert Calibration.fit([backwards], np.array([0, 0, 1, 1]), np.ones(4)).scales[0] > 0


@pytest.mark.parametrize("classes", [2, 3])
def test_even_thresholds_find_each_class_equally_often(classes):
    rng = np.random.default_rng(0)
    targets = rng.choice(classes, 6000, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    noise = rng.normal(size=(len(targets), classes)) * (1 + targets[:, None] / 4)
    scores = 2 * np.eye(classes)[targets] + noise + 5 * np.arange(classes)
    said = (scores - even_thresholds(scores, targets, np.ones(len(targets)))).argmax(axis=1)
    assert np.ptp(recall_score(targets, said, average=None)) < 0.03


def test_the_threshold_balances_the_errors():
    positive = np.array([0, 0, 0, 1, 0, 1, 1, 1], bool)
    assert equal_error_threshold(np.arange(8.0), positive) == 3.5


@pytest.mark.parametrize("seed", range(20))
def test_people_are_dealt_whole_and_evenly(seed):
    rng = np.random.default_rng(seed)
    people = rng.integers(60, size=200)
    targets = people % 3 // 2
    parts = deal_people(targets, people, parts=5, seed=seed)
    assert len(set(zip(people, parts, strict=True))) == len(set(people))
    for target in (0, 1):
        sizes = [len(set(people[(parts == part) & (targets == target)])) for part in range(5)]
        assert max(sizes) - min(sizes) <= 1
