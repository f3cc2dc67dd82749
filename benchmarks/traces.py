"""The dashboard and the search of runs, as the runs grow from 100 to 100,000."""

import os
import random
import statistics
import tempfile
import time
from datetime import timedelta

import django

from benchmarks.tables import header, row

SIZES = (100, 10_000, 100_000)
SKILLS, DAYS = 25, 30
PATHS = (
    "/",
    "/changes/1/",
    "/dashboard/production/",
    "/runs/",
    "/runs/?session=s7",
    "/runs/?skill=skill_3&outcome=failed",
    "/runs/?cause=upstream",
    "/runs/?release=1",
    "/runs/?release=9",
)


def measure() -> None:
    from django.core.management import call_command
    from django.db import connection
    from django.test.utils import CaptureQueriesContext
    from django.utils import timezone

    from skills_app.actions.runs.usage import record_usage
    from skills_app.models import Run
    from tests.support.cast import Cast

    call_command("migrate", verbosity=0)
    cast, chance, now = Cast(), random.Random(5), timezone.now()
    skills = [cast.create(f"skill_{number}") for number in range(SKILLS)]
    cast.ship(*skills)
    model, browser = cast.queued_run("skill_0"), cast.browser(cast.editor, SERVER_NAME="localhost")
    Run._meta.get_field("created_at").auto_now_add = False

    def made_up(number: int) -> Run:
        skill, created_at = chance.choice(skills), now - timedelta(days=chance.uniform(0, DAYS - 1))
        error = (
            {"code": chance.choice(["unavailable", "invalid_argument"])} if chance.random() < 0.05 else None
        )
        if not number:
            # A search that finds nothing needs one query fewer.
            skill, error = skills[3], {"code": "unavailable"}
        run = Run(
            environment=model.environment, agent=model.agent, deployment=model.deployment, is_filed=False
        )
        run.skill, run.tool, run.error, run.state = (
            skill,
            skill.name,
            error,
            "failed" if error else "succeeded",
        )
        # Sessions have five runs each, so that a search for one finds as much at every size.
        run.session, run.created_at = f"s{number // 5}", created_at
        run.finished_at = created_at + timedelta(milliseconds=chance.randrange(20, 200))
        return run

    def cost(path: str) -> tuple[int, float]:
        times = []
        for _ in range(15):
            started = time.perf_counter()
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(path).status_code == 200
            times.append(1000 * (time.perf_counter() - started))
        return len(queries), statistics.median(times)

    costs = []
    for size in SIZES:
        Run.objects.bulk_create(map(made_up, range(Run.objects.count(), size)), batch_size=500)
        record_usage()
        if connection.vendor == "postgresql":
            # Autovacuum would, in time.
            connection.cursor().execute("ANALYZE")
        costs.append([cost(path) for path in PATHS])
    header(f"Page, on {connection.vendor}", "Queries at 100 / 100,000", "At 10,000", "At 100,000", "Ratio")
    for path, few, some, many in zip(PATHS, *costs, strict=True):
        row(
            f"`{path}`",
            f"{few[0]} / {many[0]}",
            f"{some[1]:.0f} ms",
            f"{many[1]:.0f} ms",
            f"{many[1] / some[1]:.2f}",
        )


def main() -> None:
    from tests.support.server import installation

    with tempfile.TemporaryDirectory() as home, installation(home) as environment:
        os.environ.update(environment, DJANGO_SETTINGS_MODULE="console.settings")
        django.setup()
        measure()


if __name__ == "__main__":
    main()
