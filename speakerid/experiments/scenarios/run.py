"""From a protocol to the scenarios' result.json and report."""

import importlib.metadata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from matplotlib.axes import Axes

from speakerid import decision
from speakerid.errors import ManifestError
from speakerid.executor import Executor
from speakerid.experiments.charts import draw_det, draw_promise
from speakerid.experiments.devices import Surroundings
from speakerid.experiments.protocol import Protocol
from speakerid.experiments.runner import Runner
from speakerid.experiments.scenarios.draws import GROWTH, scenario_draws
from speakerid.experiments.scenarios.outcomes import STRICT_RATE, Outcome, Rates, measure, try_draw
from speakerid.experiments.scenarios.sites import Site
from speakerid.experiments.spec import System
from speakerid.experiments.trials import new_bank
from speakerid.progress import Progress, quietly
from speakerid.reporting.metrics import det_curve
from speakerid.reporting.pages import chart, write_page

HOUSEHOLDS = "Households"


@dataclass(frozen=True)
class ScenarioResult:
    """What the scenarios found."""

    version: str
    source: str
    system: System
    measured_surroundings: bool
    scenarios: dict[str, Rates]
    growth: dict[int, float]
    """The share of true speakers accepted, at each size of the growing banks."""

    @property
    def largest_step(self) -> float:
        """The most that one more member changed that share."""
        return float(np.abs(np.diff([*self.growth.values()])).max(initial=0))


def run_scenarios(
    protocol: Protocol,
    system: System,
    out: Path,
    *,
    source: str,
    beside: Protocol | None = None,
    surroundings: Surroundings | None = None,
    draws: int,
    executor: Executor,
    progress: Progress = quietly,
) -> ScenarioResult:
    """Write scenarios.html and scenarios.json into `out`."""
    new_bank(system, None, progress).close()
    runner = Runner(protocol, executor, progress)
    runner.check_recordings()
    unheard = (surroundings or Surroundings()).half(for_training=False)
    other = Site.of(beside) if beside else None
    drawn = list(scenario_draws(Site.of(protocol), beside=other, surroundings=unheard, draws=draws))
    if not drawn:
        raise ManifestError("the scenarios need at least five people who have tests")
    found: dict[str, list[Outcome]] = defaultdict(list)
    answers = runner.run("Trying banks", [partial(try_draw, system, one) for one in drawn])
    for one, outcomes in zip(drawn, answers, strict=True):
        found[one.scenario] += outcomes

    households = [name for name in found if name.startswith("Household")]
    shown = {HOUSEHOLDS: [outcome for name in households for outcome in found[name]]}
    shown |= {name: outcomes for name, outcomes in found.items() if name not in households}
    grown: dict[int, list[bool]] = defaultdict(list)
    for outcome in found.get(GROWTH, ()):
        grown[outcome.size].extend(
            outcome.targets >= decision.voice_threshold(decision.VERIFY_RATE)
        )
    result = ScenarioResult(
        version=importlib.metadata.version("speakerid"),
        source=source,
        system=system,
        measured_surroundings=surroundings is not None,
        scenarios={
            name: measure(own) for name, own in {HOUSEHOLDS: shown[HOUSEHOLDS], **found}.items()
        },
        growth={size: float(np.mean(passed)) for size, passed in grown.items()},
    )
    out.mkdir(parents=True, exist_ok=True)
    (out / "scenarios.json").write_bytes(msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    _write_report(out / "scenarios.html", result, shown)
    return result


def _write_report(
    path: Path, result: ScenarioResult, shown: Mapping[str, Sequence[Outcome]]
) -> None:
    targets = {name: np.concatenate([o.targets for o in own]) for name, own in shown.items()}
    impostors = {name: np.concatenate([o.impostors for o in own]) for name, own in shown.items()}
    curves = {
        name: det_curve(
            np.r_[own, impostors[name]], np.arange(len(own) + len(impostors[name])) < len(own)
        )
        for name, own in targets.items()
    }

    def draw_growth(axes: Axes) -> None:
        axes.plot([*result.growth], 100 * np.array([*result.growth.values()]), marker="o")
        axes.set(xlabel="People in the bank", ylabel="True speakers accepted (%)", ylim=(0, 100))

    size = 5.4, 4.6
    context = {
        "result": result,
        "det": chart(partial(draw_det, curves), label="DET curves", size=size),
        "promise": chart(
            partial(draw_promise, impostors), label="Promised and measured rates", size=size
        ),
        "growth": chart(draw_growth, label="True speakers accepted as a bank grows", size=(5.4, 3)),
        "rates": (decision.VERIFY_RATE, STRICT_RATE, decision.IDENTIFY_RATE),
    }
    write_page(path, Path(__file__).with_name("report.html"), context)
