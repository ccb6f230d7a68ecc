"""The HTML report of a speaker experiment."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from speakerid.decision import IDENTIFY_RATE, VERIFY_RATE
from speakerid.experiments.figures import det_points
from speakerid.experiments.protocol import OUTSIDERS
from speakerid.experiments.results import CLEAN, Result, SystemResult
from speakerid.experiments.runner import Run
from speakerid.experiments.trials import Trials
from speakerid.reporting.pages import chart, write_page

_DET_TICKS = np.array([0.01, 0.1, 1, 5, 20, 50, 80])
_DET_CURVES = 7
_MARKERS = "osD^v<>"


def write_report(path: Path, result: Result, answers: Mapping[Run, Trials]) -> None:
    """Write one page that needs no other file."""
    families = {
        system.family: [step for step in result.systems if step.family == system.family]
        for system in result.spec.systems
    }
    # One curve for each system, or for each run if there is only one system.
    shown = [steps[-1] for steps in families.values()][:_DET_CURVES]
    curves = (
        {system.label: answers[system.label, CLEAN] for system in shown}
        if len(shown) > 1
        else {run: trials for (label, run), trials in answers.items() if label == shown[0].label}
    )
    charts = {}
    if result.speakers > 1:
        charts["det"] = chart(partial(_draw_det, curves), label="DET curves", size=(5.4, 4.4))
        if sweep := result.spec.sweep:
            draw = partial(_draw_sweep, families, sweep.heading)
            charts["sweep"] = chart(draw, label="Accuracy at each step", size=(5.4, 4.4))
    context = {
        "result": result,
        "spec": result.spec,
        "families": families,
        "shown": shown,
        "counted": [
            system
            for system in result.spec.systems
            if all(step.components for step in families[system.family])
        ],
        "measured": result.measured(),
        "charts": charts,
        "verify_rate": VERIFY_RATE,
        "identify_rate": IDENTIFY_RATE,
        "outsiders": OUTSIDERS,
    }
    write_page(path, Path(__file__).with_suffix(".html"), context)


def _draw_sweep(families: Mapping[str, Sequence[SystemResult]], axis: str, axes: Axes) -> None:
    for index, (name, steps) in enumerate(families.items()):
        errors = filter(None, (step.runs[CLEAN].identification_error for step in steps))
        value, top, bottom = 100 - 100 * np.array([(e.value, e.low, e.high) for e in errors]).T
        # Side by side, so that the intervals do not hide each other.
        places = np.arange(len(steps)) + 0.3 * ((index + 0.5) / len(families) - 0.5)
        marker = _MARKERS[index % len(_MARKERS)]
        (line,) = axes.plot(places, value, marker=marker, markersize=5, label=name)
        axes.vlines(places, bottom, top, color=line.get_color(), alpha=0.35)
        axes.set_xticks(range(len(steps)), [str(step.step) for step in steps])
    axes.set(xlabel=axis, ylabel="Identification accuracy (%)")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _draw_det(curves: Mapping[str, Trials], axes: Axes) -> None:
    ticks = ndtri(_DET_TICKS / 100)
    for label, trials in curves.items():
        # Rates of 0 and 1 lie at infinity on these axes. Draw them just outside the frame.
        axes.plot(*ndtri(np.clip(det_points(trials), 1e-5, 1 - 1e-5)), label=label)
    limits = ticks[0], ticks[-1]
    axes.plot(limits, limits, color="#aab1bd", linestyle=":", linewidth=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in _DET_TICKS])
    axes.set(xlim=limits, xlabel="Impostors accepted (%)")
    axes.set(ylim=limits, ylabel="True speakers rejected (%)")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
