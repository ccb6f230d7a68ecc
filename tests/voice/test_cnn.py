import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from speakerid.errors import MissingExtraError
from speakerid.voice import VoiceClassifier, classifier, read_vowels
from speakerid.voice.cases import Cases
from speakerid.voice.model_file import MODEL_FILE
from speakerid.voice.systems import cnn
from speakerid.voice.systems.classical import mfccs
from speakerid.voice.verdict import alpha_vote
from tests.voice.vowels import RATE, vowel


@pytest.fixture(scope="module")
def ensemble(taught):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cnn, "MAX_EPOCHS", 25)
        patch.setattr(classifier, "served_bands", lambda vowels: [7000])  # Half the time.
        return VoiceClassifier("cnn").fit(*taught)


def test_five_different_networks_learn(ensemble, unheard):
    assert ensemble.score(*unheard) > 0.9
    losses = ensemble.bands_[7000].scorer.losses
    assert len(set(losses[:, 0, 0])) == 5
    assert (losses[:, 9, 0] < losses[:, 0, 0]).all()


def test_it_survives_saving_and_leaves_the_global_seed_alone(ensemble, unheard, tmp_path):
    ensemble.save(tmp_path / "model")
    state = torch.get_rng_state()
    loaded = VoiceClassifier.load(tmp_path / "model")
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_allclose(*(m.predict_proba(unheard[0]) for m in (loaded, ensemble)), 1e-5)


def test_the_layout_of_the_first_release_gives_the_same_answer(tmp_path):
    """Five networks are too large to keep as a fixture, so these weights follow a formula."""
    layers = {
        "convolutions.0.0": (16, 1, 3, 3),
        "convolutions.0.2": (16,),
        "convolutions.1.0": (32, 16, 3, 3),
        "convolutions.2.0": (64, 32, 3, 3),
        "dense.1": (128, 576),
        "dense.3": (64, 128),
        "output": (1, 64),
    }
    arrays = {"mean": np.zeros(40), "spread": np.ones(40), "losses": np.ones((5, 1, 2))}
    for index in range(5):
        for name, shape in layers.items():
            weights = np.sin(np.arange(np.prod(shape)) ** 2 + index).reshape(shape)
            arrays[f"{index}.{name}.weight"] = 2 * weights / np.sqrt(weights[0].size)
            arrays[f"{index}.{name}.bias"] = np.full(shape[0], 0.1)
        arrays[f"{index}.convolutions.0.2.running_mean"] = np.ones(16)
        arrays[f"{index}.convolutions.0.2.running_var"] = np.full(16, 900)
        arrays[f"{index}.convolutions.0.2.num_batches_tracked"] = np.ones(())
    arrays = {f"scorer.{name}": array.astype(np.float32) for name, array in arrays.items()}
    arrays |= {"calibration.scales": np.ones(1), "calibration.biases": np.zeros(2)}
    settings = {"system": "cnn", "inputs": [], "alpha": 0.5, "random_state": 0}
    MODEL_FILE.write(tmp_path / "model", settings | {"classes": ["a", "b"], "band": 7000}, arrays)
    probe = Path(__file__).parent / "fixtures/synthetic-rough.flac"
    score = VoiceClassifier.load(tmp_path / "model").decision_function([probe])[0]
    assert score == pytest.approx(0.3907, abs=1e-3)


def test_the_best_epoch_is_kept_and_training_stops():
    torch.manual_seed(0)
    inputs, targets = torch.randn(8, 1, 40, 40), torch.arange(8) % 2
    network = cnn.build_network(2)
    history = cnn._fit(network, (inputs, targets), (inputs, 1 - targets))
    validation = [loss for _, loss in history]
    assert len(history) == np.argmin(validation) + 1 + cnn.PATIENCE
    kept = torch.nn.functional.cross_entropy(cnn._logits(network, inputs), 1 - targets)
    assert kept.item() == pytest.approx(min(validation))


@pytest.mark.parametrize(
    ("alpha", "winners"), [(0.5, [1, 1, 1, 0]), (0.7, [1, 1, -1, -1]), (1, [1, -1, -1, -1])]
)
def test_a_class_needs_three_four_or_five_votes(alpha, winners):
    choices = np.arange(5)[:, None] < [5, 4, 3, 2]
    assert alpha_vote(np.eye(2)[choices * 1], alpha).tolist() == winners


def test_a_split_vote_is_undecided(ensemble, unheard, monkeypatch):
    opinions = np.array([[[0.9, 0.1]]] * 3 + [[[0.4, 0.6]]] * 2)
    monkeypatch.setattr(cnn.Ensemble, "opinions", lambda self, cases: opinions)
    assert ensemble.classify(unheard[0][0]).label == "breathy"
    monkeypatch.setattr(ensemble, "alpha", 0.7)
    verdict = ensemble.classify(unheard[0][0])
    assert (verdict.label, verdict.reason) == (None, "undecided")


def test_patches_overlap_by_half_and_short_clips_are_reflected():
    short, long = read_vowels([(vowel(seconds=seconds), RATE) for seconds in (0.5, 1.6)])
    patches, counts = cnn.cut_patches(Cases([short, long], 7000, np.empty((2, 0))))
    assert counts.tolist() == [1, 3]
    np.testing.assert_array_equal(patches[0][:, 25], patches[0][:, 23])
    np.testing.assert_array_equal(patches[2], mfccs(long, 7000)[20:60].T)


def test_without_pytorch_the_message_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, cnn.__name__)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r"\[cnn\]"):
        VoiceClassifier("cnn").check_settings()
