"""The wait for a change's checks on a real server, among 150 skills, with 5,000 live cases and with none."""

import tempfile
import time
from pathlib import Path
from statistics import median

from skills_app.spec.skill import Skill
from tests.support.server import Server, installation, ok

from . import stocked, tables
from .recheck import with_cases

SKILLS, CASES, ROUNDS = 150, 5_000, 5


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        installation(Path(folder) / "home") as environment,
        Server(environment | {"SKILL_CONSOLE_ENCODER": ""}, "--demo") as server,
    ):
        without, with_them = (_seconds(server, with_cases(SKILLS, cases)) for cases in (0, CASES))
    tables.header("Median seconds", f"{CASES:,} cases", "No cases", "Ratio")
    tables.row(
        "Submit, until checked", *(f"{each:.2f}" for each in (with_them, without, with_them / without))
    )


def _seconds(server: Server, skills: list[Skill]) -> float:
    fields = {"name", "description", "examples", "cases"}
    names = [server.put(**skill.model_dump(mode="json", include=fields)) for skill in skills]
    stocked.publish(server, stocked.approved(server, *names))
    edited, taken = skills[0], []
    for number in range(ROUNDS):
        server.put(edited.name, examples=[*edited.examples, f"do they take bookings for {number + 2}"])
        started = time.perf_counter()
        change = server.submit(edited.name)
        # Asked seldom, since each answer takes a core from the checks.
        while ok(server.admin.get(f"changes/{change}"))["checks"]["status"] == "pending":
            time.sleep(0.1)
        taken.append(time.perf_counter() - started)
        ok(server.editor.post(f"changes/{change}/withdraw"))
    return median(taken)


if __name__ == "__main__":
    main()
