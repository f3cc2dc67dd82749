"""What a run's guards decided and what it remembered, laid out for a trace or a try-out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from console.web.workflows.wording import AS_WRITTEN
from skills_app.models import Step
from skills_app.runtime.guards import records
from skills_app.runtime.guards.records import RecordedCall, RecordedVerdict
from skills_app.spec import field_paths
from skills_app.spec.jsontext import JsonObject

_BROKEN = {
    "refuse": (_("Refuses the call"), "danger"),
    "handoff": (_("Hands the call over"), "danger"),
    "escalate": (_("Needs a supervisor"), "warning"),
}


@dataclass(frozen=True)
class ShownVerdict:
    verdict: RecordedVerdict

    @property
    def badge(self) -> tuple[Any, str]:
        """Returns its words and its style."""
        verdict = self.verdict
        if verdict.outcome == "passed":
            return _("Met"), "success"
        if verdict.outcome == "unknown":
            return _("Could not be worked out"), "warning" if verdict.mode == "watch" else "danger"
        if verdict.mode == "watch":
            return _("Would have stopped"), "warning"
        return (_("Allowed by a supervisor"), "success") if verdict.allowed else _BROKEN[verdict.otherwise]

    @property
    def values(self) -> list[tuple[str, Any]]:
        return [
            (
                AS_WRITTEN.field(field_paths.parse(path)),
                "\n".join(AS_WRITTEN.data(it)) if it and isinstance(it, dict | list) else it,
            )
            for path, it in self.verdict.saw.items()
        ]


@dataclass(frozen=True)
class CheckedCall:
    call: RecordedCall
    verdicts: list[ShownVerdict]

    # As pairs, since a template would take a fact named `items` for the method.
    @property
    def remembered(self) -> list[tuple[str, Any]]:
        return list(self.call.remembered.items())

    @property
    def not_remembered(self) -> list[tuple[str, str]]:
        return list(self.call.not_remembered.items())


def of_steps(steps: Iterable[Step], context: JsonObject) -> list[CheckedCall]:
    """Returns the calls among the steps that met a guard, asked a question or set a fact."""
    return [
        CheckedCall(call, [ShownVerdict(each) for each in call.verdicts])
        for call in records.calls_in(steps, context)
        if call.verdicts or call.question or call.remembered or call.not_remembered
    ]
