import gc
import os
from pathlib import Path

import pytest
from django.utils import translation
from hypothesis import HealthCheck, settings

from skills_app.routing import local_encoder
from skills_app.routing.encoders import EncoderUnavailable
from tests import stack
from tests.support.upstream import Upstream

pytest_plugins = [
    "tests.support.cast",
    "tests.support.desk",
    "tests.support.guarded_shop",
    "tests.support.scene",
    "tests.support.server",
    "tests.support.model_server",
    "tests.support.refund_desk",
]

# As the commands do.
gc.set_threshold(20_000)
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


# These use no database, but for the kept homes, which hold an embedded one.
_EMBEDDED_ONLY = ("formats/", "homes/", "test_lint.py", "routing/", "runtime/", "spec/")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    if config.getoption("capture") == "no":
        # What a test prints is lost in a worker.
        return 0
    # Each worker needs up to three of Redis's databases.
    return min(os.cpu_count(), len(stack.REDIS_DATABASES) // 3) if stack.REDIS_URL else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_listed = item.nodeid.removeprefix("tests/").startswith(_EMBEDDED_ONLY)
        if is_listed and not item.get_closest_marker("external_stack"):
            item.add_marker("embedded_only")


def _lacks_its_stack(item):
    return item.get_closest_marker("external_stack") and not (stack.POSTGRESQL_URL and stack.REDIS_URL)


def pytest_runtest_setup(item):
    if _lacks_its_stack(item):
        pytest.skip("needs PostgreSQL and Redis: set TEST_DATABASE_URL and TEST_REDIS_URL")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("TEST_NO_SKIPS") and not _lacks_its_stack(item):
        report.outcome, report.longrepr = "failed", f"Skipped under TEST_NO_SKIPS: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _in_english():
    """The test client leaves its request's language active, for whichever test comes next on this core."""
    translation.deactivate()


@pytest.fixture(scope="session")
def tool_lists():
    folder = Path(stack.SHARED_DATA) / "formats" / "tools"
    if not (stack.SHARED_DATA and folder.is_dir()):
        pytest.skip("needs the public tool lists: set TEST_SHARED_DATA")
    return folder


@pytest.fixture
def upstream():
    with Upstream() as service:
        yield service


@pytest.fixture(scope="session")
def local_model():
    try:
        return local_encoder.load()
    except EncoderUnavailable as error:
        pytest.skip(f"needs the routing model: {error}")
