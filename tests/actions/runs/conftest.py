import pytest

from skills_app.actions.admin import agents
from skills_app.actions.execute import execute
from skills_app.actions.runs import resume, start
from skills_app.models import Environment, Run, release_cache
from skills_app.runtime import circuit_breaker, executor

from .shop import Shop


class Caller:
    """An agent's calls, as the web process accepts them and the worker runs them."""

    def __init__(self, cast, **fields):
        self.agent = cast.agent(**fields)
        self.key = agents.issue_key(cast.admin, self.agent)[0]

    def queue(self, tool, arguments=None, session="talk", deployment=None, **context):
        deployment = deployment or Environment.objects.get(slug="production").live
        run = Run(
            environment_id=deployment.environment_id,
            agent=self.agent,
            key=self.key,
            deployment=deployment,
            skill_id=release_cache.load(deployment.release_id).by_tool[tool].skill_id,
            tool=tool,
            arguments=arguments or {},
            session=session,
            context=context,
        )
        start.enqueue(run)
        return run

    def __call__(self, *arguments, **options):
        return self.work(self.queue(*arguments, **options))

    def work(self, run):
        execute(run.pk)
        return Run.objects.get(pk=run.pk)

    def confirm(self, run):
        resume.confirm(self.agent.pk, run.pk, run.error["confirmation"])
        return self.work(run)


@pytest.fixture
def call(cast, monkeypatch):
    monkeypatch.setattr(executor, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(circuit_breaker, "_breakers", {})
    return Caller(cast)


@pytest.fixture
def shop(cast, upstream):
    return Shop(cast, upstream)
