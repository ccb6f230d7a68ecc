"""The HTML report of a speaker experiment."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from speakerid.decision import IDENTIFY_RATE, VERIFY_RATE
from speakerid.experiments.charts import draw_det
from speakerid.experiments.figures import det_points
from speakerid.experiments.protocol import OUTSIDERS
from speakerid.experiments.results import CLEAN, Result, SystemResult
from speakerid.experiments.runner import Run
from speakerid.experiments.trials import Trials
from speakerid.reporting.pages import chart, write_page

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
        points = {label: det_points(trials) for label, trials in curves.items()}
        charts["det"] = chart(partial(draw_det, points), label="DET curves", size=(5.4, 4.4))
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
