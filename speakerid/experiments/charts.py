"""Charts of error rates, on the normal-deviate axes that make them nearly straight."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

_TICKS = np.array([0.01, 0.1, 1, 5, 20, 50, 80])
_PROMISES = np.geomspace(1e-4, 0.5, 60)


def draw_det(curves: Mapping[str, ArrayLike], axes: Axes) -> None:
    """Draw each curve, which is false-accept rates and false-reject rates."""
    _draw_rates(curves, axes)
    axes.set(xlabel="Impostors accepted (%)", ylabel="True speakers rejected (%)")


def draw_promise(impostors: Mapping[str, NDArray[np.float64]], axes: Axes) -> None:
    """Draw the share of each set of impostors' scores that passes at each false-accept rate."""
    curves = {
        label: [_PROMISES, [np.mean(scores >= threshold) for threshold in -ndtri(_PROMISES)]]
        for label, scores in impostors.items()
        if len(scores)
    }
    _draw_rates(curves, axes)  # type: ignore[arg-type]
    axes.set(xlabel="False-accept rate promised (%)", ylabel="Impostors accepted (%)")


def _draw_rates(curves: Mapping[str, ArrayLike], axes: Axes) -> None:
    ticks = ndtri(_TICKS / 100)
    for label, points in curves.items():
        # Rates of 0 and 1 lie at infinity on these axes. Draw them just outside the frame.
        axes.plot(*ndtri(np.clip(points, 1e-5, 1 - 1e-5)), label=label)
    limits = ticks[0], ticks[-1]
    axes.plot(limits, limits, color="#aab1bd", linestyle=":", linewidth=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in _TICKS])
    axes.set(xlim=limits, ylim=limits)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
