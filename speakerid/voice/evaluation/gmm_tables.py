"""The band analysis and the three EER tables of the GMM paper (Lee, Jeong, Choi and Hahn)."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hmmcore import GMM
from speakerid.executor import Executor
from speakerid.features.filterbanks import band_edges
from speakerid.features.spectra import Frames
from speakerid.progress import Progress
from speakerid.reporting.metrics import equal_error_rate
from speakerid.voice.cases import Cases, Training
from speakerid.voice.evaluation.study import Split, Study
from speakerid.voice.systems.mixtures import (
    class_energies,
    fit_mixture,
    fit_projection,
    mean_likelihoods,
    stacked_energies,
)

COMPONENTS = (2, 4, 8, 16, 32)
MFCC_FILTERS = (22, 26, 30, 34, 38, 42)
LDA_DIMENSIONS = {30: (12, 18, 24), 34: (12, 18, 24, 30)}

Fit = Callable[[Frames, int], GMM]


@dataclass(frozen=True)
class TableRow:
    filters: int
    lda: int | None
    """The dimensions kept, or None for 12 MFCCs."""
    eer: dict[int, float]
    """For each number of components: the mean over splits."""


@dataclass(frozen=True)
class BandAnalysis:
    frequencies: list[float]
    fisher_ratios: list[float]
    """(μ₁ − μ₂)² / (σ₁² + σ₂²) of each log energy over frames, as a share of the highest."""


def analyse_bands(study: Study, cases: Cases, n_filters: int = 34) -> BandAnalysis:
    """A description of the whole sheet. No classifier uses it."""
    sides = (np.flatnonzero(side) for side in (study.diseased, ~study.diseased))
    ill, well = (stacked_energies(cases[rows], n_filters)[0].astype(float) for rows in sides)
    ratios = (ill.mean(0) - well.mean(0)) ** 2 / (ill.var(0) + well.var(0) + 1e-12)
    centres = band_edges(n_filters, low=0, high=cases.top)[1:-1]
    return BandAnalysis(centres.tolist(), (ratios / (ratios.max() or 1)).tolist())


def gmm_tables(
    study: Study,
    cases: Cases,
    splits: list[Split],
    *,
    executor: Executor,
    progress: Progress,
    fit: Fit = fit_mixture,
) -> list[TableRow]:
    """All 65 settings. `fit` lets the benchmark run the same grid on another library."""
    tasks = [(split, n_filters) for split in splits for n_filters in MFCC_FILTERS]
    # Each split has its own models, so each gets its own EER.
    rates: dict[tuple[int, int | None], list[list[float]]] = defaultdict(list)
    results = executor.map(partial(_score_rows, study, cases, fit), tasks)
    for done, ((split, n_filters), result) in enumerate(zip(tasks, results, strict=True), 1):
        for lda, columns in result.items():
            diseased = study.diseased[split.test]
            rates[n_filters, lda].append([equal_error_rate(each, diseased) for each in columns.T])
        progress("Filling the GMM tables", done, len(tasks))
    return [
        TableRow(*key, dict(zip(COMPONENTS, np.nanmean(rates[key], 0).tolist(), strict=True)))
        for key in sorted(rates, key=lambda key: (key[1] is not None, key[0]))
    ]


def _score_rows(
    study: Study, cases: Cases, fit: Fit, task: tuple[Split, int]
) -> dict[int | None, NDArray[np.float64]]:
    """(test rows, component counts) scores for each front end on one filter bank."""
    split, n_filters = task
    training = Training(cases, study.targets, study.people, split.seed)[split.train]
    classes = class_energies(training, n_filters)
    probes, lengths = stacked_energies(cases[split.test], n_filters)
    projections: dict[int | None, Frames] = {None: fit_projection(classes, lda=None)}
    if dimensions := LDA_DIMENSIONS.get(n_filters):
        axes = fit_projection(classes, lda=max(dimensions))
        projections |= {size: axes[:, :size] for size in dimensions}
    rows = {}
    for lda, projection in projections.items():
        features, tested = [energies @ projection for energies in classes], probes @ projection
        columns = (
            mean_likelihoods([fit(frames, n_mix) for frames in features], tested, lengths)
            for n_mix in COMPONENTS
        )
        rows[lda] = np.column_stack([study.disease_scores(column) for column in columns])
    return rows
