"""Where the calibrator's fit starts, and is shrunk towards.

A weight whose measure begins with "=" is not trained. Most of those follow from the model's form.
Pitch, hubness and the narrow band's spread are set to suit moods and real calls, since only one
corpus has each. So are the crowd's benefit of the doubt and a lone speaker's margins in noise,
which rest on a few large banks and ruined devices. The gates start as soft steps in the middle of
their measures' ranges, and nearly every other weight starts at 0.
"""

from speakerid.recogniser.calibrator.model import Weights


def _zeros(*measures: str) -> dict[str, float]:
    return dict.fromkeys(measures, 0)


_NOISE = ("ambience", "discordant_steadiness")

PRIORS: Weights = {
    "peers": {"=peers": 1},
    "same_words": {"one": -3, "shared_words": 15, "bank_words": -8}
    | {"shared_nuisance": 1, "bank_nuisance": -1, "free_words": 1, "=crowd": 0.55},
    "same_register": {"=one": 4, "=shared_register": 1.5},
    "one_device": {"one": -7, "bank_modulation": 7, "bank_variety": -3, "bank_nuisance": 2},
    "usual_device": {"one": 4, "strangeness": -1.5, "elsewhere": -8, "extra_ambience": -2},
    "certainty": {"=log_peers": 1},
    "log_prior_peers": _zeros("one"),
    "general": {"=general": 1},
    "prior_mean": {"one": 0.5}
    | _zeros("brevity", "steadiness", "blur", "blurred_brevity", "blurred_steadiness")
    | _zeros("free_words", "free_blur", *_NOISE),
    "peer_mean": {"=peer_mean": 0.6, "=own_peer_mean": 0.4},
    "log_spread": {"one": -1, "extra_spread": 1, "=narrow": 0.3}
    | _zeros("log_length", "steadiness", "oddness", "free_words", "free_blur", *_NOISE),
    "spread_per_doubt": _zeros("one"),
    "margin": {"one": 0, "free_words": 0, "=pitch": -0.2, "=lone_noise": 0.25, "=lone_blur": 0.7},
    "margin_per_doubt": _zeros("one", "blur", "blurred_brevity", "oddness", *_NOISE),
    "margin_per_device": {"one": 2, "per_peer": -3},
    "adapted_peers": {"=adapted_peers": 1},
    "adapted": {"=adapted": 1, "=unlearnt": -1, "=hubness": -0.1},
    "adapted_spread": {"=adapted_spread": 1},
    "adapted_margin": {"one": 0, "per_peer": 1, "narrow": 0, "=pitch": -0.2},
    "log_freedom": {"one": 3, "log_peers": 0},
}
