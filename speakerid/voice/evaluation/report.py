"""The HTML report of an evaluation, and its charts."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from speakerid.reporting.pages import COLOURS, chart, write_page
from speakerid.voice.evaluation.gmm_tables import BandAnalysis
from speakerid.voice.evaluation.result import CurvePoint, Result
from speakerid.voice.evaluation.study import Study
from speakerid.voice.evaluation.trials import Entrant, Trial, Trials

_GREY = "#8a93a3"
_SIZE = (5.2, 4.0)


def write_report(path: Path, result: Result, study: Study, trials: Trials) -> None:
    first, repeats = next(iter(trials.items()))
    draw = partial(chart, size=_SIZE)
    losses = [trial.losses for trial, *_ in trials.values() if trial.losses is not None]
    charts = {
        "roc": [
            (group, draw(partial(_roc, study, {e: trials[e] for e in group}), label="ROC curves"))
            for group in _curve_groups(list(trials))
        ],
        "reliability": draw(partial(_reliability, study, repeats), label="Calibration"),
        "learning": len(result.learning_curve) > 1
        and draw(partial(_learning, result.learning_curve), label="AUC by training size"),
        "epochs": [draw(partial(_epochs, each), label="CNN loss by epoch") for each in losses],
        "bands": chart(partial(_bands, result.bands), label="Fisher ratio by band", size=(8, 3)),
    }
    write_page(
        path,
        Path(__file__).with_suffix(".html"),
        {"result": result, "first": first, "charts": charts},
    )


def _curve_groups(entrants: list[Entrant]) -> list[list[Entrant]]:
    """The first system beside what age and sex score, then the rest, few enough to tell apart."""
    first, *others = entrants
    rest = [entrant for entrant in others if not entrant.inputs]
    charts = math.ceil(len(rest) / len(COLOURS))
    with_facts = [first, *(entrant for entrant in others if entrant.inputs)]
    return [with_facts, *(rest[chart::charts] for chart in range(charts))]


def _roc(study: Study, trials: Trials, axes: Axes) -> None:
    grid = np.linspace(0, 1, 201)
    for entrant, repeats in trials.items():
        found = [trial.ranking(study).sensitivities(grid) for trial in repeats]
        style = "-" if entrant.system else "--"
        axes.plot(np.r_[0, grid], np.r_[0, np.mean(found, axis=0)], style, label=entrant.name)
    _diagonal(axes)
    axes.set(xlabel="Healthy flagged (1 − specificity)", ylabel="Diseased found (sensitivity)")
    axes.legend(loc="lower right")


def _reliability(study: Study, repeats: list[Trial], axes: Axes) -> None:
    said = np.concatenate([trial.probabilities[:, study.positive].sum(1) for trial in repeats])
    ill = np.concatenate([study.diseased[trial.rows] for trial in repeats])
    bins = np.array_split(np.argsort(said), int(np.clip(len(repeats[0].rows) // 20, 2, 10)))
    axes.plot([said[rows].mean() for rows in bins], [ill[rows].mean() for rows in bins], "o-")
    _diagonal(axes)
    axes.set(xlabel="Probability given to disease", ylabel="Share that was diseased")


def _diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], ":", color=_GREY)
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))


def _learning(points: list[CurvePoint], axes: Axes) -> None:
    known = [(p.people, p.auc.value, p.auc.low, p.auc.high) for p in points if p.auc]
    people, value, low, high = np.reshape(known, (-1, 4)).T
    axes.plot(people, value, "o-")
    axes.vlines(people, low, high)
    axes.set(xlabel="People in the training set", ylabel="AUC")
    axes.set_xlim(left=0)


def _epochs(losses: NDArray[np.float64], axes: Axes) -> None:
    for network in losses:
        run = network[network.any(axis=1)]
        for column, colour in zip(run.T, COLOURS, strict=False):
            axes.plot(np.arange(len(run)) + 1, column, color=colour, linewidth=1)
    axes.legend(["Training", "Validation"])
    axes.set(xlabel="Epoch", ylabel="Cross-entropy")


def _bands(bands: BandAnalysis, axes: Axes) -> None:
    axes.plot(bands.frequencies, bands.fisher_ratios, "o-", markersize=4)
    axes.set(xlabel="Centre of the mel band (Hz)", ylabel="Fisher ratio", ylim=(0, 1.05))
