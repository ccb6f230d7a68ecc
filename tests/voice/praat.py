"""The same measures from Praat, as an oracle."""

import parselmouth
from parselmouth.praat import call

from tests.voice.vowels import RATE

PERTURBATIONS = {
    "jitter_percent": "jitter (local)",
    "rap_percent": "jitter (rap)",
    "ppq5_percent": "jitter (ppq5)",
    "shimmer_percent": "shimmer (local)",
    "apq3_percent": "shimmer (apq3)",
    "apq5_percent": "shimmer (apq5)",
    "apq11_percent": "shimmer (apq11)",
}


def praat_measures(samples):
    sound = parselmouth.Sound(samples - samples.mean(), RATE)
    pitch = sound.to_pitch_ac(time_step=0.01, pitch_floor=60, pitch_ceiling=600)
    pulses = call([sound, pitch], "To PointProcess (cc)")
    cepstra = call(sound, "To PowerCepstrogram", 60, 0.002, 5000, 50)
    smoothing, search, trend = (False, 0.02, 0.0005), (60, 600, 0.05, "Parabolic"), (0.001, 0.05)
    found = {
        "pitch_hz": call(pitch, "Get quantile", 0, 0, 0.5, "Hertz"),
        "hnr_db": call(sound.to_harmonicity_cc(0.01, 60, 0.1, 1.0), "Get mean", 0, 0),
        "cpps_db": call(
            cepstra, "Get CPPS", *smoothing, *search, *trend, "Straight", "Least squares"
        ),
    }
    for name, command in PERTURBATIONS.items():
        objects, more = ([sound, pulses], [1.6]) if "shimmer" in command else (pulses, [])
        found[name] = 100 * call(objects, f"Get {command}", 0, 0, 1e-4, 0.02, 1.3, *more)
    return found
