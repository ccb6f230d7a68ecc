"""Gaussian mixtures and hidden Markov models, on vector kernels."""

from hmmcore._simd import instruction_set, instruction_sets, use_instruction_set
from hmmcore.categorical import CategoricalHMM
from hmmcore.estimator import NotFittedError
from hmmcore.gmm import GMM
from hmmcore.hmm import GMMHMM
from hmmcore.keywords import KeywordSearch
from hmmcore.model_set import ModelSet
from hmmcore.poisson import PoissonHMM
from hmmcore.statistics import Statistics
from hmmcore.takeover import from_fitted
from hmmcore.training import Removal, TrainingReport
from hmmcore.trellis import Filter, Posteriors, forward, posteriors, viterbi

__all__ = [
    "GMM",
    "GMMHMM",
    "CategoricalHMM",
    "Filter",
    "KeywordSearch",
    "ModelSet",
    "NotFittedError",
    "PoissonHMM",
    "Posteriors",
    "Removal",
    "Statistics",
    "TrainingReport",
    "forward",
    "from_fitted",
    "instruction_set",
    "instruction_sets",
    "posteriors",
    "use_instruction_set",
    "viterbi",
]
