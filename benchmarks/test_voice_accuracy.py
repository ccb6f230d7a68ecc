"""The default voice classifier on clinic vowels: clean, through other channels, and recalibrated.

The last test scores the fifth of the people who are set aside. Make no choice by its figures.
"""

import copy
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from benchmarks.other_clinics import Channels
from speakerid.audio import load_audio
from speakerid.voice import VoiceClassifier, read_sheet
from speakerid.voice.cases import deal_people
from speakerid.voice.evaluation.figures import summarise
from speakerid.voice.evaluation.study import Study
from speakerid.voice.evaluation.trials import Entrant, Trial, pool
from speakerid.voice.vowel import read_vowel

DATA = Path(__file__).resolve().parents[2] / "shared/data"
ASIDE_SEED = 2027
FOLD_SEED = 1000
DRAWS = 100

pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs the recordings in ../shared/data")


class Clinic:
    def __init__(self):
        sheet = read_sheet(DATA / "svd/manifest.csv")
        self.paths, self.study, self.channels = sheet.paths, Study.of(sheet), Channels(DATA)
        is_aside = self.deal(slice(None), ASIDE_SEED) == 0
        self.aside, self.known = np.flatnonzero(is_aside), np.flatnonzero(~is_aside)
        self.vowel = cache(self.vowel)

    def deal(self, rows, seed):
        return deal_people(self.study.targets[rows], self.study.people[rows], parts=5, seed=seed)

    def vowel(self, row, channel):
        path = self.paths[row]
        if channel == "clean":
            return read_vowel(path)
        rng = np.random.default_rng(zlib.crc32(path.name.encode()))
        return read_vowel(getattr(self.channels, channel)(load_audio(path).samples, rng))

    def labelled(self, rows, channel="clean"):
        vowels = [self.vowel(row, channel) for row in rows]
        return vowels, self.study.targets[rows], self.study.people[rows]

    def figures(self, folds, channel):
        """`folds` holds each model with the rows that it has not heard."""
        trials, usable = [], []
        for model, rows in folds:
            vowels = self.labelled(rows, channel)[0]
            trials.append(Trial.of(self.study, rows, model.judge(vowels), model.priors()))
            usable += [model.refusal(vowel) is None for vowel in vowels]
        return summarise(self.study, (Entrant("default"), [pool(trials)])), np.mean(usable)

    def gaps(self, folds, channel):
        """Sensitivity less specificity, after recalibrating on 20 people of each label."""
        rng, gaps = np.random.default_rng(0), []
        for model, rows in folds * (DRAWS // len(folds)):
            rows = rng.permutation(rows)
            rows = rows[np.sort(np.unique(self.study.people[rows], return_index=True)[1])]
            ill = self.study.diseased[rows]
            local = np.r_[rows[ill][:20], rows[~ill][:20]]
            adapted = copy.copy(model).recalibrate(*self.labelled(local, channel))
            vowels, targets, _ = self.labelled(np.setdiff1d(rows, local), channel)
            right = adapted.predict(vowels) == targets
            gaps.append(right[targets == 1].mean() - right[targets == 0].mean())
        return np.array(gaps)


@pytest.fixture(scope="module")
def clinic():
    return Clinic()


def through_each_channel(clinic, folds, race):
    for channel in ("clean", *Channels.NAMES):
        found, labelled = clinic.figures(folds, channel)
        shown = {
            "EER": found.eer,
            "AUC": found.auc,
            "age-matched AUC": found.age_matched_auc,
            "sensitivity": found.decisions.sensitivity,
            "specificity": found.decisions.specificity,
            "healthy above 0.9": found.alarmed,
        }
        parts = (f"{name} {x.value:.3f} ({x.low:.3f} to {x.high:.3f})" for name, x in shown.items())
        race.note(f"    {channel}", f"labelled {labelled:.3f}, {', '.join(parts)}")
        assert labelled >= 0.85
        assert found.alarmed.value <= 0.1


def test_five_folds(clinic, race):
    known, parts = clinic.known, clinic.deal(clinic.known, FOLD_SEED)
    models = [VoiceClassifier().fit(*clinic.labelled(known[parts != part])) for part in range(5)]
    clean = clinic.figures([(m, known[parts == part]) for part, m in enumerate(models)], "clean")[0]
    assert clean.eer.value <= 0.22
    assert clean.age_matched_auc.value >= 0.74
    assert clean.brier.value <= 0.15
    race.note("Five folds", f"every second of {len(known)} recordings")
    halves = [(model, known[::2][parts[::2] == part]) for part, model in enumerate(models)]
    through_each_channel(clinic, halves, race)


def test_the_people_set_aside(clinic, race):
    folds = [(VoiceClassifier().fit(*clinic.labelled(clinic.known)), clinic.aside)]
    race.note("Set aside", f"{len(clinic.aside)} recordings")
    through_each_channel(clinic, folds, race)
    gaps = clinic.gaps(folds, "gsm")
    race.note(
        "    gsm, recalibrated",
        f"sensitivity less specificity: mean {gaps.mean():.3f}, median size "
        f"{np.median(np.abs(gaps)):.3f}, within 0.1 in {np.mean(np.abs(gaps) <= 0.1):.0%} of draws",
    )
