"""Two web processes and two workers, each with a home of its own, on stores that these tests start."""

import os

import pytest

from tests import stack
from tests.support import stores
from tests.support.processes import Cluster

METRICS_TOKEN = "a token for the scraper"


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    if not stores.are_installed():
        pytest.skip("needs the programs of PostgreSQL and Redis")
    folder, environment = tmp_path_factory.mktemp("cluster"), {**os.environ}
    stack.forget_product_variables(environment)
    with stores.PostgreSQL() as database, stores.Redis() as broker:
        environment |= {
            "DATABASE_URL": database.url,
            "REDIS_URL": broker.url,
            "SKILL_CONSOLE_HOME": str(folder / "home"),
            "SKILL_CONSOLE_ENCODER": "none",
            "SKILL_CONSOLE_LOG_FORMAT": "json",
            "SKILL_CONSOLE_METRICS_TOKEN": METRICS_TOKEN,
            "SKILL_CONSOLE_WORKER_THREADS": "8",
        }
        with Cluster(environment, folder) as cluster:
            assert cluster.run("migrate").returncode == 0
            cluster.database, cluster.broker = database, broker
            cluster.webs = [cluster.start("web", "--port", "0") for _ in range(2)]
            cluster.workers = [cluster.start("worker") for _ in range(2)]
            for command in (*cluster.webs, *cluster.workers):
                command.ready()
            cluster.set_up(cluster.webs[0])
            cluster.agents = [cluster.at(web, cluster.agent) for web in cluster.webs]
            cluster.scraper = cluster.client(METRICS_TOKEN)
            cluster.ship(cluster.put("gift_wrap", examples=["Can you wrap it as a present?"]))
            yield cluster
