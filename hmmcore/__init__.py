"""Gaussian mixtures and GMM-HMMs with diagonal covariances, on vector kernels."""

from hmmcore._simd import instruction_set, instruction_sets, use_instruction_set
from hmmcore.estimator import NotFittedError
from hmmcore.gmm import GMM
from hmmcore.hmm import GMMHMM
from hmmcore.keywords import KeywordSearch
from hmmcore.model_set import ModelSet
from hmmcore.statistics import Statistics
from hmmcore.training import Removal, TrainingReport

__all__ = [
    "GMM",
    "GMMHMM",
    "KeywordSearch",
    "ModelSet",
    "NotFittedError",
    "Removal",
    "Statistics",
    "TrainingReport",
    "instruction_set",
    "instruction_sets",
    "use_instruction_set",
]
