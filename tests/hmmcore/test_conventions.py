import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hmmcore
from hmmcore import GMM, GMMHMM
from tests.hmmcore.reference import bits, phrase_takes, random_model


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).split()


def test_importing_needs_only_numpy():
    before = run_python("import sys, numpy; print(*sys.modules)")
    loaded = set(run_python("import sys, hmmcore; print(*sys.modules)")).difference(before)
    packages = {name.partition(".")[0] for name in loaded if "cython" not in name}
    assert packages - sys.stdlib_module_names == {"hmmcore"}


def test_the_fastest_instruction_set_is_chosen_unless_another_is_asked_for():
    code = "import hmmcore; print(hmmcore.instruction_set())"
    assert run_python(code, HMMCORE_SIMD="") == [hmmcore.instruction_sets()[-1]]
    assert run_python(code, HMMCORE_SIMD="baseline") == ["baseline"]
    with pytest.raises(ValueError, match="must be one of"):
        hmmcore.use_instruction_set("mmx")


@pytest.mark.parametrize("model", [GMM(3, init="lbg"), GMMHMM(2, [1, 2], topology=np.ones((2, 2)))])
def test_a_clone_is_unfitted_and_trains_to_the_same_bits(rng, model):
    X = rng.normal(size=(100, 2))
    twin = clone(model.fit(X))
    assert not hasattr(twin, "means_")
    assert bits(twin.fit(X)) == bits(model)


def test_repr_shows_the_settings_that_differ():
    assert repr(GMMHMM(3, tol=None)) == "GMMHMM(n_states=3, tol=None)"


def test_pipelines_pass_lengths_by_name_or_position(rng):
    X, lengths = phrase_takes(rng)
    scaled = StandardScaler().fit_transform(X)
    expected = GMMHMM(3, 2).fit(scaled, lengths)
    pipeline = make_pipeline(StandardScaler(), GMMHMM(3, 2))
    assert bits(pipeline.fit(X, gmmhmm__lengths=lengths)[-1]) == bits(expected)
    assert pipeline.fit(X, lengths).score(X, lengths) == expected.score(scaled, lengths)
    assert_array_equal(pipeline.predict(X, lengths=lengths), expected.predict(scaled, lengths))


@pytest.mark.parametrize(
    ("model", "setting"),
    [(GMM(), "gmm__n_mix"), (GMMHMM(n_mix=1, topology="ergodic"), "gmmhmm__n_states")],
)
def test_grid_search_finds_the_true_size(rng, model, setting):
    X, _ = random_model(rng, 3, 1, 4, spread=5).build().sample(600)
    search = GridSearchCV(make_pipeline(StandardScaler(), model), {setting: [1, 3, 20]}, cv=3)
    assert search.fit(X).best_params_ == {setting: 3}


def test_information_criteria_count_only_free_parameters(rng):
    X = rng.normal(size=(50, 4))
    ergodic, left_right = random_model(rng, 3, 2, 4).build(), GMMHMM(3, [1, 2, 1]).fit(X)
    # Starts, transitions, weights, and a mean and a variance for each Gaussian and feature.
    for model, free in [(ergodic, 2 + 6 + 3 + 6 * 8), (left_right, 0 + 2 + 1 + 4 * 8)]:
        assert model.aic(X) == pytest.approx(2 * free - 2 * model.score(X))
        assert model.bic(X) == pytest.approx(np.log(50) * free - 2 * model.score(X))


def test_models_and_statistics_can_go_to_other_processes(rng):
    X, lengths = phrase_takes(rng)
    model = GMMHMM(3, 2).fit(X, lengths)
    twin, statistics = pickle.loads(pickle.dumps((model, model.statistics(X, lengths))))
    assert (twin.score(X), twin.report_) == (model.score(X), model.report_)
    assert bits(twin.adapt(statistics)) == bits(model.adapt(X, lengths))
    assert not twin.means_.flags.writeable


def test_parameters_cannot_change_behind_the_models_back(rng):
    reference, X = random_model(rng, 2, 2, 2), rng.normal(size=(9, 2))
    model, expected = reference.build(), reference.score(X)
    reference.means[:] = 0
    assert model.score(X) == pytest.approx(expected)
    with pytest.raises(ValueError, match="read-only"):
        model.means_[0] = 0
    with pytest.raises(AttributeError):
        model.means_ = reference.means
