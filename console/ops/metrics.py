"""What this process counts for Prometheus. No label takes its value from a request."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics

PREFIX = "skill_console"

disable_created_metrics()  # type: ignore[no-untyped-call]
registry = CollectorRegistry()
ProcessCollector(registry=registry)
requests = Counter(f"{PREFIX}_requests", "Requests answered.", ["route", "status"], registry=registry)
request_seconds = Histogram(
    f"{PREFIX}_request_seconds",
    "Time to answer, long polls aside.",
    ["route"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0),
    registry=registry,
)
calls = Counter(
    f"{PREFIX}_calls",
    "Uses of skills that ended, in the whole installation.",
    ["environment", "outcome"],
    registry=registry,
)
guard_stops = Counter(
    f"{PREFIX}_guard_stops",
    "Those of the refused uses that a guard stopped.",
    ["environment"],
    registry=registry,
)
