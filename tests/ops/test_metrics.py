from prometheus_client import CollectorRegistry, Histogram, generate_latest

from console.ops.metrics import Requests


def test_times_are_counted_as_the_librarys_own_histogram_would():
    ours, theirs, requests = CollectorRegistry(), CollectorRegistry(), Requests()
    ours.register(requests)
    bounds = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)
    histogram = Histogram("skill_console_request_seconds", "", ["route"], buckets=bounds, registry=theirs)
    for seconds in (0, 0.001, 0.002, 1, 1.1, 31):
        requests.count("api", 200, seconds)
        histogram.labels("api").observe(seconds)
    requests.count("api", 200, None)

    def samples(registry):
        lines = generate_latest(registry).decode().splitlines()
        return sorted(line for line in lines if line.startswith("skill_console_request_seconds"))

    assert samples(ours) == samples(theirs)
    assert ours.get_sample_value("skill_console_requests_total", {"route": "api", "status": "200"}) == 7
