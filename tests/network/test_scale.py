import numpy as np
import pytest
from scipy import stats

from speakerid.network import reference
from speakerid.network.measuring import STAGE
from speakerid.network.network import Network
from speakerid.network.reference import Reference
from speakerid.network.scale import measure_scale, quality_terms
from speakerid.recipes.fused.embeddings import separation_ratio
from speakerid.recipes.passphrase import FreeSpeechRecipe, PassphraseRecipe
from speakerid.recogniser.calibrator.fusion import CORRELATION, fuse, second_share

SET = Reference.load()


def embeddings(seed, *, voice, room):
    """Takes whose voice and room each have this variance, against 1 for all else."""
    rng = np.random.default_rng(seed)
    voices, rooms, rest = rng.normal(size=(3, len(SET.speaker), 128))
    return np.float32(3 + voice**0.5 * voices[SET.speaker] + room**0.5 * rooms[SET.group] + rest)


def test_the_reference_set_is_small_and_varied():
    assert reference.PATH.stat().st_size < 10_000_000
    assert len(np.unique(SET.group)) >= 50
    assert 0.2 < SET.quality[:, 2].mean() < 0.4


def test_a_scale_finds_what_sharing_a_room_gives_an_impostor():
    scale = measure_scale(embeddings(0, voice=2, room=1), SET)
    typical = quality_terms(SET.quality).mean(axis=0)
    assert np.tanh(typical @ scale.mean) == pytest.approx(1 / 4, abs=0.03)
    assert np.exp(typical @ scale.log_spread) == pytest.approx(128**-0.5, rel=0.15)
    assert typical @ scale.separation > 5


@pytest.mark.parametrize(
    "useless",
    [
        embeddings(1, voice=0, room=0),
        embeddings(2, voice=0, room=50),
        np.ones((len(SET.speaker), 8), np.float32),
        np.zeros((len(SET.speaker), 8), np.float32),
    ],
    ids=["noise", "only the room", "a constant", "zeros"],
)
def test_a_useless_network_has_no_say(useless):
    scale = measure_scale(useless, SET)
    for recipe in (PassphraseRecipe(), FreeSpeechRecipe()):
        for narrow in (False, True):
            assert second_share(separation_ratio(scale, recipe, narrow=narrow)) == 0


@pytest.mark.parametrize("ratio", [0, 0.7, 1, 1.5, 9])
def test_fusion_keeps_the_tail_and_parts_the_classes_best(ratio):
    covariance = [[1, CORRELATION], [CORRELATION, 1]]
    impostors = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 50_000)
    fused = fuse(*impostors.T, second_share(ratio))
    assert np.mean(fused > stats.norm.isf(0.01)) == pytest.approx(0.01, abs=0.0015)
    best = fuse(1, ratio, np.linspace(0, 1, 1001)).max()
    assert fuse(1, ratio, second_share(ratio)) == pytest.approx(best)


def test_a_network_is_measured_once_and_again_if_the_cache_is_damaged(tiny_network, cache):
    def stages():
        seen = []
        network = Network.measure(tiny_network, lambda stage, *_: seen.append(stage))
        return set(seen), network.scale.mean.tolist()

    first = stages()
    assert first[0] == {STAGE}
    assert stages() == (set(), first[1])
    next(cache.iterdir()).write_bytes(b"damaged")
    assert stages() == first
