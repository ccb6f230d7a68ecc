"""What a speaker's takes show of sounds that are not the speaker."""

import numpy as np

from speakerid.recipes.passphrase import PassphraseRecipe
from speakerid.recipes.passphrase.traits import Traits
from speakerid.recipes.passphrase.voices import Voices
from speakerid.synthetic import OTHER_PHRASE, Voice
from tests.recogniser.test_front_end import envelope


def with_knocks(recording, seed):
    """Add the same ringing knock every quarter of a second, from a random start, and hiss."""
    samples, rate = recording
    rng, time = np.random.default_rng(seed), np.arange(rate // 4) / rate
    ring = np.convolve(np.random.default_rng(0).standard_normal(len(time)), [1, -1.2, 0.9], "same")
    knocks = (ring * np.exp(-time / 0.03)).take(
        rng.integers(rate) + np.arange(len(samples)), mode="wrap"
    )
    noise = knocks / knocks.std() * 0.6 + rng.standard_normal(len(samples)) * 0.1
    return (samples + samples.std() * noise) / 8, rate


def test_halves_share_out_the_active_frames_in_order():
    take = envelope(Voice.from_seed(0).say())
    early, late = (half.active.nonzero()[0] for half in take.halves())
    assert [*early, *late] == [*take.active.nonzero()[0]]
    assert 0 <= len(late) - len(early) <= 1


def test_a_sound_in_the_room_raises_ambience():
    recipe = PassphraseRecipe()
    voices = Voices(recipe, recipe.default_background(), {})
    quiet = [Voice.from_seed(0).say(take=take) for take in range(3)]
    clean, noisy = (
        Traits(*voices.profile(list(map(envelope, takes)))["traits"])
        for takes in (quiet, list(map(with_knocks, quiet, range(3))))
    )
    assert noisy.ambience > clean.ambience + 0.3


def test_takes_that_do_not_follow_each_other_raise_discord():
    recipe, voice = PassphraseRecipe(), Voice.from_seed(0)
    voices = Voices(recipe, recipe.default_background(), {})
    repeated, mixed = (
        Traits(*voices.profile([envelope(voice.say()), envelope(second)])["traits"])
        for second in (voice.say(take=1), voice.say(OTHER_PHRASE))
    )
    assert repeated.discord == 0
    assert mixed.discord > 0.2
