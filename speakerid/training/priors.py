"""Where the calibrator's fit starts, and is shrunk towards.

A weight whose measure begins with "=" is not trained. Most follow from the model's form. Pitch and
hubness are held at what suits moods and telephones, which few of the corpora have.
"""

from speakerid.recogniser.calibrator.model import Weights

PRIORS: Weights = {
    "peers": {"=peers": 1},
    "same_words": {
        "one": -0.8,
        "shared_nuisance": 1.9,
        "shared_words": 10.5,
        "bank_words": -6.5,
        "bank_nuisance": -1.1,
        "free_words": 1.5,
    },
    "same_register": {"=one": 4, "=shared_register": 1.5},
    "one_device": {"one": -5, "bank_modulation": 5, "bank_variety": -3.7},
    "usual_device": {"one": 3.9, "strangeness": -1.4, "elsewhere": -9},
    "certainty": {"one": 0.2, "=log_peers": 1},
    "log_prior_peers": {"one": -0.5},
    "general": {"=general": 1},
    "prior_mean": {
        "one": 0.67,
        "brevity": -0.27,
        "steadiness": 0.06,
        "blur": 0.3,
        "blurred_brevity": -0.25,
        "blurred_steadiness": 0.12,
        "free_words": -0.42,
        "free_blur": 0.65,
    },
    "peer_mean": {"=peer_mean": 0.6, "=own_peer_mean": 0.4},
    "log_spread": {
        "one": -1.2,
        "narrow": 0.15,
        "log_length": 0.5,
        "steadiness": 0.15,
        "oddness": 0.2,
        "extra_spread": 1.5,
        "free_words": -0.4,
        "free_blur": 1,
    },
    "spread_per_doubt": {"one": 0.25},
    "margin": {"one": 0.4, "=pitch": -0.2},
    "margin_per_doubt": {"one": -0.3, "blur": 1, "blurred_brevity": -0.5, "oddness": 0.8},
    "margin_per_device": {"one": 1.9, "per_peer": -3.4},
    "adapted_peers": {"=adapted_peers": 1},
    "adapted": {"=adapted": 1, "=hubness": -0.2, "=unlearnt": -1},
    "adapted_spread": {"=adapted_spread": 1},
    "adapted_margin": {"one": -0.5, "per_peer": 1, "narrow": 0.1, "=pitch": -0.2},
    "log_freedom": {"one": 3.3, "log_peers": -0.1},
}
