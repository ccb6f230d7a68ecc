"""The GMM paper's tables against scikit-learn, and the clinic's measures against Praat."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from benchmarks.conftest import duration, fastest
from speakerid.executor import Executor
from speakerid.progress import quietly
from speakerid.voice import VoiceClassifier, measure, read_sheet
from speakerid.voice.cases import Cases
from speakerid.voice.evaluation.gmm_tables import gmm_tables
from speakerid.voice.evaluation.study import Study
from speakerid.voice.systems.mixtures import fit_mixture
from speakerid.voice.vowel import read_vowel, shared_band
from tests.voice.praat import praat_measures
from tests.voice.vowels import RATE, vowel

SHEET = Path(__file__).resolve().parents[2] / "shared/data/svd/manifest.csv"


def fit_in_scikit_learn(frames, n_mix):
    return GaussianMixture(n_mix, covariance_type="diag", random_state=0).fit(frames)


@pytest.mark.skipif(not SHEET.exists(), reason="needs the real recordings in ../shared/data")
def test_gmm_tables(race):
    """Both sides compute the same features, and stop at the same tolerance."""
    sheet = read_sheet(SHEET)
    study, vowels = Study.of(sheet), [read_vowel(path) for path in sheet.paths]
    cases = Cases(vowels, shared_band(vowels), np.empty((len(vowels), 0)))
    splits = study.splits("70/30", repeats=1, seed=0)

    def tables(fit):
        rows = gmm_tables(study, cases, splits, executor=Executor(), progress=quietly, fit=fit)
        return np.array([list(row.eer.values()) for row in rows])

    outcome = race(
        "The three GMM tables (65 settings, 70/30)",
        lambda: tables(fit_mixture),
        {"scikit-learn": lambda: tables(fit_in_scikit_learn)},
        targets={"scikit-learn": 5},
        rounds=1,
    )
    ours, theirs = (results.mean() for results in outcome.results.values())
    race.note("    mean EER", f"{ours:.1%} against {theirs:.1%}")
    assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("seconds", [1, 8])
def test_measures(race, seconds):
    samples = vowel(jitter=0.005, shimmer=0.03, hnr=22, seconds=seconds)
    outcome = race(
        f"Pitch, jitter, shimmer, HNR and CPPS of {seconds} s",
        lambda: vars(measure((samples, RATE))),
        {"Praat": lambda: praat_measures(samples)},
    )
    for name, value in outcome.results["Praat"].items():
        assert outcome.results["ours"][name] == pytest.approx(value, rel=0.1)


@pytest.mark.skipif(not SHEET.exists(), reason="needs the real recordings in ../shared/data")
def test_training_and_classifying(race):
    """Nearly all the time goes into the analysis, so it grows in step with the recordings."""
    sheet, model = read_sheet(SHEET), VoiceClassifier()
    paths, labels = sheet.paths[::40], sheet.labels[::40]
    seconds, _ = fastest(lambda: model.fit(paths, labels), rounds=1)
    race.note("Training the default", f"{duration(seconds / len(paths))} a recording")
    seconds, _ = fastest(lambda: [model.classify(path) for path in paths], rounds=2)
    race.note("Classifying", f"{duration(seconds / len(paths))} a recording")
