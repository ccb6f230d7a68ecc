"""The profiles of a training set: each vowel's own, and those of its copies through channels."""

import zlib

import numpy as np

from speakerid.voice.acoustics.curves import Floats
from speakerid.voice.cases import Cases
from speakerid.voice.channels import through_channel
from speakerid.voice.profile import profile
from speakerid.voice.surroundings import Surroundings
from speakerid.voice.vowel import Vowel, pieces, remembered

COPIES = 3


def profiles(cases: Cases) -> Floats:
    """(recordings, measures)."""
    return np.array([profile(vowel, cases.top) for vowel in cases.vowels])


def profiles_with_copies(cases: Cases, surroundings: Surroundings) -> Floats:
    """(1 + COPIES, recordings, measures), with the recordings themselves first."""
    copies = [copy_profiles(vowel, cases.top, surroundings) for vowel in cases.vowels]
    return np.concatenate([profiles(cases)[None], np.stack(copies, axis=1)])


@remembered
def copy_profiles(vowel: Vowel, top: int, surroundings: Surroundings) -> Floats:
    """The channels are drawn from the vowel itself, so every fold and worker gets the same."""
    rng = np.random.default_rng(zlib.crc32(vowel.samples.tobytes()))
    parts = pieces(vowel)
    heard = (
        through_channel(parts[copy % len(parts)].samples, rng, surroundings, top=top)
        for copy in range(COPIES)
    )
    return np.array([profile(vowel.with_samples(samples, top), top) for samples in heard])
