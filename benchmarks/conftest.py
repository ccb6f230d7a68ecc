"""The `race` fixture: times us and our peers in one run, and prints the ratios at the end."""

import math
import time
from dataclasses import dataclass, field

import pytest
from threadpoolctl import threadpool_limits

import hmmcore

SECONDS = 0.5  # spent on each side
LONG_ROUND = 3  # seconds; a quicker call is timed at least twice, since the first warms up
LINES = pytest.StashKey[list]()


def fastest(function, *, rounds=None):
    """The least time of one call, in seconds, and the last call's result."""
    best, done, deadline = math.inf, 0, time.perf_counter() + SECONDS
    while True:
        start = time.perf_counter()
        result = function()
        best, done = min(best, time.perf_counter() - start), done + 1
        enough = time.perf_counter() > deadline and (done > 1 or best > LONG_ROUND)
        if done == rounds or (rounds is None and enough):
            return best, result


def duration(seconds):
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"


@dataclass
class Outcome:
    """What each side returned, and its best time. Ours is under the name "ours"."""

    results: dict = field(default_factory=dict)
    seconds: dict = field(default_factory=dict)

    def ratio(self, peer, side="ours"):
        """How many times faster we are."""
        return self.seconds[peer] / self.seconds[side]


class Race:
    def __init__(self, benchmark, lines):
        self._benchmark, self._lines, self._recorded = benchmark, lines, False

    def __call__(self, label, ours, peers, *, targets=None, rounds=None):
        """Time `ours` and each of `peers` ({name: function}); all take no arguments.

        `targets` maps a peer to the least ratio wanted. A miss is printed, and does not fail the
        run, since timings depend on the machine. Check the outcome's `results` for agreement.
        """
        outcome = Outcome()
        for name, function in {"ours": ours, **peers}.items():
            outcome.seconds[name], outcome.results[name] = fastest(function, rounds=rounds)
        # pytest-benchmark records one function a test. Its times are no part of any ratio.
        if not self._recorded:
            self._recorded = True
            calls = min(200, int(SECONDS / outcome.seconds["ours"]))
            self._benchmark.pedantic(ours, rounds=max(calls, 1))
        self._lines.append(f"{label}: {duration(outcome.seconds['ours'])}")
        self._compare(outcome, "ours", peers, targets)
        self._benchmark.extra_info |= {f"{label} / {peer}": outcome.ratio(peer) for peer in peers}
        return outcome

    def on_slower_kernels(self, outcome, ours, *, targets=None, rounds=None):
        """Follow a race with `ours` on hmmcore's slower instruction sets, against the same times.

        They join the outcome under their names, which are returned. `targets` maps a name to
        that instruction set's targets.
        """
        peers = [name for name in outcome.seconds if name != "ours"]
        chosen, names = hmmcore.instruction_set(), hmmcore.instruction_sets()
        slower = names[: names.index(chosen)][::-1]
        try:
            for name in slower:
                hmmcore.use_instruction_set(name)
                outcome.seconds[name], outcome.results[name] = fastest(ours, rounds=rounds)
                self._lines.append(f"  on {name}: {duration(outcome.seconds[name])}")
                self._compare(outcome, name, peers, (targets or {}).get(name))
        finally:
            hmmcore.use_instruction_set(chosen)
        return slower

    def _compare(self, outcome, side, peers, targets):
        for peer in peers:
            ratio, target = outcome.ratio(peer, side), (targets or {}).get(peer)
            text = f"    {ratio:8.2f}x {peer} ({duration(outcome.seconds[peer])})"
            if target is not None:
                text += f"; target {target:.3g}x {'met' if ratio >= target else 'MISSED'}"
            self._lines.append(text)

    def note(self, label, text):
        """Print a figure that is not a ratio of times, such as memory."""
        self._lines.append(f"{label}: {text}")


@pytest.fixture
def race(benchmark, request):
    """Everything runs with BLAS and OpenMP on one thread."""
    with threadpool_limits(1):
        yield Race(benchmark, request.config.stash.setdefault(LINES, []))


def pytest_configure(config):
    """A test that only notes a figure times nothing, and that is no mistake."""
    config.addinivalue_line("filterwarnings", "ignore:Benchmark fixture was not used")


def pytest_terminal_summary(terminalreporter, config):
    if lines := config.stash.get(LINES, []):
        terminalreporter.section("best times, and how many times faster than each peer")
        terminalreporter.write_line("\n".join(lines))
