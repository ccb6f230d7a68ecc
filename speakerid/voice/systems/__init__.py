"""The ways of telling voices apart, by name. Each is imported only when it is asked for."""

from typing import TYPE_CHECKING

from speakerid.errors import MissingExtraError, SettingsError

if TYPE_CHECKING:
    from speakerid.voice.systems.base import System

SYSTEMS = {
    "default": "Voice quality, through many channels",
    "gmm-mfcc": "Class GMMs on 12 MFCCs",
    "gmm-lda": "Class GMMs on filter-bank LDA",
    "svm": "RBF support vector machine",
    "neighbours": "Nearest neighbours",
    "tree": "Decision tree",
    "forest": "Random forest of 20",
    "adaboost": "AdaBoost of 5",
    "bagging": "Bagged SVM",
    "boosting": "Gradient boosting",
    "vote": "Vote of SVM, tree and neighbours",
    "cnn": "Five CNNs",
}


def find_system(name: str) -> "System":
    if name not in SYSTEMS:
        raise SettingsError(f"the system must be one of {', '.join(SYSTEMS)}; got {name!r}")
    if name == "default":
        from speakerid.voice.systems.experts import ExpertSystem

        return ExpertSystem()
    if name.startswith("gmm"):
        from speakerid.voice.systems.mixtures import MixtureSystem

        return MixtureSystem(lda=24 if name == "gmm-lda" else None)
    if name == "cnn":
        try:
            from speakerid.voice.systems.cnn import NetworkSystem
        except ModuleNotFoundError as error:
            raise MissingExtraError.for_extra("cnn", "the CNN needs PyTorch") from error
        return NetworkSystem()
    from speakerid.voice.systems.classical import LEARNERS

    return LEARNERS[name]
