"""The largest recording that is read."""

from speakerid.errors import AudioError

MAX_SECONDS = 600
MIN_RATE = 4_000
MAX_RATE = 384_000
MAX_CHANNELS = 32
MAX_SAMPLES = 120_000_000
"""Over all channels. Ten minutes of 96 kHz stereo fit."""
MAX_STREAM_BYTES = 2**30
"""For a pipe or a file object, which is held in memory while it is decoded."""


def check_size(*, frames: float, rate: int, channels: int) -> None:
    """Refuse a recording that is past a limit. `frames` may be a count so far."""
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(
            f"its sample rate is {rate:,} Hz, and must be from {MIN_RATE:,} to {MAX_RATE:,} Hz"
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise AudioError(f"it has {channels:,} channels, and must have from 1 to {MAX_CHANNELS}")
    if frames > MAX_SECONDS * rate:
        raise too_long()
    if frames * channels > MAX_SAMPLES:
        raise AudioError(
            f"its channels hold more than the limit of {MAX_SAMPLES:,} samples; "
            "save it as mono or at a lower sample rate"
        )


def too_long() -> AudioError:
    return AudioError(
        f"it is longer than the limit of {MAX_SECONDS // 60} minutes; cut out the part you need"
    )
