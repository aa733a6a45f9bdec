"""One process's figures, for Prometheus."""

import os
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

MEDIA_TYPE = "text/plain; version=0.0.4"
_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, waiting: Callable[[], float]) -> None:
        # Workers share a port, so without this label their counters would seem to jump about.
        self._process = str(os.getpid())
        self._registry = ours = CollectorRegistry()
        by_call = ["process", "call"]
        self._calls = Counter(
            "circle_hub_calls", "Calls answered.", [*by_call, "outcome"], registry=ours
        )
        self._seconds = Histogram(
            "circle_hub_call_seconds", "Time to answer.", by_call, registry=ours, buckets=_SECONDS
        )
        polls = Gauge("circle_hub_waiting", "Long polls held open.", ["process"], registry=ours)
        polls.labels(self._process).set_function(waiting)

    def count(self, call: str, outcome: str, seconds: float) -> None:
        self._calls.labels(self._process, call, outcome).inc()
        self._seconds.labels(self._process, call).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)
