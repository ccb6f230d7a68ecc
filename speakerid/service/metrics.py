"""Prometheus metrics. Every label comes from a fixed set, so none can hold a name."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""The variable through which prometheus-client learns, on import, that it is one of several."""
MEDIA_TYPE = "text/plain; version=0.0.4"

# From one identification to a refit of a large bank.
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    """One application's figures, summed with those of its fellow workers."""

    def __init__(self) -> None:
        own = CollectorRegistry()
        self.requests = Counter(
            "speakerid_requests", "Requests answered.", ["method", "route", "status"], registry=own
        )
        self.seconds = Histogram(
            "speakerid_request_duration_seconds",
            "From a request's headers to its answer.",
            ["method", "route"],
            buckets=_SECONDS,
            registry=own,
        )
        self.decisions = Counter(
            "speakerid_decisions",
            "Voices judged: accepted, or the reason why not.",
            ["route", "reason"],
            registry=own,
        )
        self._speakers = Gauge(
            "speakerid_speakers", "People enrolled.", registry=own, multiprocess_mode="mostrecent"
        )
        self._streams = Gauge(
            "speakerid_streams", "Streams open.", registry=own, multiprocess_mode="mostrecent"
        )
        self._registry = own
        if SHARED_FOLDER in os.environ:
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)

    def report(self, *, speakers: int, streams: int) -> bytes:
        """Return the text that Prometheus scrapes."""
        self._speakers.set(speakers)
        self._streams.set(streams)
        return generate_latest(self._registry)
