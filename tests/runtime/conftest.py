from datetime import UTC, datetime
from uuid import UUID

import pytest

from skills_app.runtime import executor, files, handlers, results
from skills_app.runtime.circuit_breaker import CircuitBreaker
from skills_app.runtime.context import InstalledHandler, KeptResult, Service
from skills_app.runtime.executor import Executor
from skills_app.runtime.http.endpoints import Endpoint
from skills_app.runtime.journal import Outcome, RecordedStep
from tests.support import builders


class Runtime:
    """The executor with its journal in memory, and one connection to a real service."""

    zone = ""

    def __init__(self, base_url, folder):
        self.connection, self.breaker, self.folder = Endpoint(base_url), CircuitBreaker(8), folder
        self.steps, self.tool_of_step, self.tools, self.results = {}, {}, {}, {}
        self.files, self.store = [], None

    def add(self, *tools):
        self.tools |= {tool.name: tool for tool in builders.skill(tools=list(tools)).tools}

    def call(self, tool, arguments=None, context=None, confirmed=(), **options):
        self.add(tool)
        executor = Executor(
            self, self, context or {}, lambda token: confirmed is True or token in confirmed, **options
        )
        return executor.call(tool["name"], arguments or {})

    def fresh_call(self, *arguments, **options):
        self.steps.clear()
        return self.call(*arguments, **options)

    def answer(self, tool, *arguments, **options):
        outcome = self.fresh_call(tool, *arguments, **options)
        return results.answer(self.tools[tool["name"]], outcome)

    def tool(self, name):
        return self.tools[name]

    def permit(self, tool):
        pass

    def service(self, tool):
        return Service(self.connection, self.breaker)

    def session_store(self, endpoint, path):
        return self.store

    def handler(self, tool, name):
        return InstalledHandler(
            handlers.discover(["tests.support.handlers"])[name], self.folder, self.breaker
        )

    def caller_zone(self):
        return self.zone

    def keep(self, tool, key, result):
        self.results[key] = KeptResult(result, datetime.now(UTC))

    def kept(self, tool, key):
        return self.results.get(key)

    def keep_file(self, file):
        self.files.append(file)
        name = {"name": file.name} if file.name else {}
        url = files.path_of(UUID(int=0), UUID(int=len(self.files)))
        return {"file": {"media_type": file.media_type, "size": len(file.content), **name, "url": url}}

    def guards_on(self, tool):
        return []

    def recorded(self, step):
        return self.steps.get(step)

    def begin(self, step, tool, arguments, request, **trace):
        self.steps[step], self.tool_of_step[step] = RecordedStep(None, trace), tool
        return "the-key"

    def finish(self, step, outcome):
        self.steps[step] = RecordedStep(Outcome(outcome.result, outcome.error, outcome.trace), outcome.trace)

    def note(self, step, tool, arguments, outcome):
        self.tool_of_step[step] = tool
        self.finish(step, outcome)

    def steps_within(self, step):
        return [(key, self.tool_of_step[key]) for key in self.steps if key.startswith(f"{step}/")]

    def set_aside(self, steps):
        for step in steps:
            del self.steps[step]

    def leave_thread(self):
        pass


@pytest.fixture
def runtime(upstream, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "FIRST_PAUSE_SECONDS", 0.001)
    return Runtime(f"{upstream.url}/api", tmp_path)
