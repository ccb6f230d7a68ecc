import numpy as np
import pytest
import scipy.stats

from speakerid.decision import refusal, voice_threshold
from speakerid.errors import SettingsError


@pytest.mark.parametrize("rate", [1e-9, 0.01, 0.5])
def test_the_threshold_is_a_normal_quantile(rate):
    assert voice_threshold(rate) == pytest.approx(scipy.stats.norm.isf(rate), abs=1e-6)


@pytest.mark.parametrize("speakers", [1, 5, 200])
def test_the_rate_holds_whatever_the_size_of_the_bank(speakers):
    best = np.random.default_rng(0).standard_normal((20_000, speakers)).max(axis=1)
    assert 0.04 < np.mean(best >= voice_threshold(0.05, speakers=speakers)) < 0.055


@pytest.mark.parametrize("rate", [0, 1, 5, -0.1, float("nan"), "1%", None])
def test_a_rate_must_be_a_share(rate):
    with pytest.raises(SettingsError, match="false_accept_rate"):
        voice_threshold(rate)


@pytest.mark.parametrize(
    ("voice", "phrase", "reason"),
    [
        (3, 1, None),
        (3, None, None),
        (3, -1, "wrong phrase"),
        (1, -1, "wrong phrase"),
        (1, 1, "unknown voice"),
        (float("nan"), 1, "unknown voice"),
        (3, float("nan"), "wrong phrase"),
    ],
)
def test_refusals(voice, phrase, reason):
    assert refusal(voice, phrase, 2.0) == reason
