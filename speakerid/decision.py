"""From scores to yes or no. Every recipe's scores pass through here.

An impostor's voice score has at most a standard normal's upper tail, so a false-accept rate fixes
the threshold without any trials from the bank's own speakers.
"""

from numbers import Real
from statistics import NormalDist

from speakerid.errors import SettingsError

VERIFY_RATE = 0.01
"""The default share of impostors that `verify` may accept."""
IDENTIFY_RATE = 0.05
"""The default share of strangers that `identify` may name."""
LISTEN_RATE = IDENTIFY_RATE
"""The default share of strangers that a listener may name, each time that they say a phrase."""

WRONG_PHRASE = "wrong phrase"
UNKNOWN_VOICE = "unknown voice"


def voice_threshold(false_accept_rate: float, *, speakers: int = 1) -> float:
    """Return the score that an impostor reaches, against any of `speakers`, at most that often."""
    if not isinstance(false_accept_rate, Real) or not 1e-12 <= false_accept_rate < 1:
        raise SettingsError(
            "false_accept_rate must be a share of at least 1e-12 and below 1, "
            f"such as 0.01 for 1%; got {false_accept_rate!r}"
        )
    # The union bound holds however alike the enrolled speakers are.
    return -NormalDist().inv_cdf(false_accept_rate / max(speakers, 1))


def refusal(voice: float, phrase: float | None, threshold: float) -> str | None:
    """Return why a speaker with these scores is not accepted, or None if they are."""
    # Other words also lower the voice score, so the phrase is the more telling cause.
    if phrase is not None and not phrase >= 0:
        return WRONG_PHRASE
    return None if voice >= threshold else UNKNOWN_VOICE
