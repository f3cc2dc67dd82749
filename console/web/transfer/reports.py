"""The reports and warnings of imports and exports, in the words of the skill form."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

from django.utils.text import Truncator
from django.utils.translation import get_language, gettext

from console.web import clashes, diffs, labels
from console.web.changes.forms import selection_query
from skills_app.actions.transfer.import_report import Outcome, Report
from skills_app.models import Connection, Skill, Team
from skills_app.spec import skill as spec
from skills_app.spec.problems import Problem

_MOST_DIFFS = 200


@dataclass(frozen=True)
class Note:
    # The file and line, or the skill.
    place: str
    text: str

    @property
    def line(self) -> str:
        return ": ".join(filter(None, [self.place, self.text]))


def is_chinese() -> bool:
    return get_language() == "zh-hans"


def connection_label(row: Connection) -> str:
    return " · ".join(filter(None, [row.name, Truncator(row.description).chars(60)]))


def note(problem: Problem) -> Note:
    if "own_fields" in problem.values:
        fields = ", ".join(map(_label, problem.values["own_fields"].split(", ")))
        problem = replace(problem, values={"own_fields": fields})
    # The text names a step, which says more than the path to it.
    field = "" if problem.step else _label(problem.field_name)
    return Note(problem.subject, ": ".join(filter(None, [field, problem.text(gettext)])))


def grouped(problems: Iterable[Problem]) -> dict[str, list[str]]:
    """Returns each text once, with the places that it is about."""
    places: dict[str, list[str]] = {}
    for each in map(note, problems):
        places.setdefault(each.text, []).append(each.place)
    return places


def _label(dotted: str) -> str:
    first, dot, rest = dotted.partition(".")
    known = labels.BINDING_FIELDS | labels.TOOL_FIELDS | labels.SKILL_FIELDS
    return f"{known.get(first, first)}{dot and ' › '}{rest}"


@dataclass
class Row:
    outcome: Outcome
    is_ticked: bool = False
    differences: list[diffs.Row] = field(default_factory=list)
    # Set once the import has written it.
    skill: Skill | None = None

    @property
    def is_changed(self) -> bool:
        return self.outcome.state == "updated" or bool(self.outcome.clashes)

    @property
    def notes(self) -> list[Note]:
        return list(map(note, self.outcome.warnings))

    @property
    def choices(self) -> list[diffs.Choice]:
        """A choice for each clash.

        Whoever does not look keeps the colleague's text, and still has the file.
        """
        found = self.outcome.clashes
        return [
            replace(choice, key=self.outcome.key_of(clash), suggests_theirs=clash.choice != "mine")
            for clash, choice in zip(found, clashes.of_skill(found), strict=True)
        ]

    @property
    def risk(self) -> tuple[str, str] | None:
        """The highest risk among the skill's tools, and the words for it."""
        tools = self.outcome.document.tools
        highest = spec.riskiest(tool.risk for tool in tools)
        return (highest, str(labels.RISKS[highest])) if tools else None


def preview_context(report: Report, team: Team, ticked: Collection[str] | None) -> dict[str, Any]:
    rows = [
        Row(each, not each.is_redirected and (ticked is None or each.name in ticked))
        for each in (*report.undecided, *report.outcomes)
    ]
    for row in [each for each in rows if each.outcome.state == "updated"][:_MOST_DIFFS]:
        draft = row.outcome.draft
        row.differences = diffs.rows(draft.document if draft else None, row.outcome.document)
    connections = [(each.name, connection_label(each)) for each in team.connections.all()]
    return {
        **_common(report, rows),
        # One notice names all that other teams hold, and offers the prefix.
        "errors": [
            note(each) for each in report.refusals if each.values.get("name") not in report.taken_names
        ],
        "connections": connections,
        "changed": sum(row.is_changed for row in rows),
    }


def result_context(report: Report, team: Team) -> dict[str, Any]:
    skills = Skill.objects.in_bulk([each.document.name for each in report.outcomes], field_name="name")
    rows = [Row(each, skill=skills.get(each.document.name)) for each in report.outcomes]
    teams = {"team": team.slug} if all(each.team_id == team.pk for each in skills.values()) else {}
    return {
        # Someone saved a clashing edit after the preview, so these are offered again.
        **_common(report, [*(Row(each, is_ticked=True) for each in report.undecided), *rows]),
        "is_done": True,
        "changed": len(report.updated),
        "team": team,
        "to_submit": urlencode(selection_query(skills.values(), **teams), doseq=True),
    }


def _common(report: Report, rows: list[Row]) -> dict[str, Any]:
    return {
        "report": report,
        # What needs a look comes first.
        "rows": sorted(rows, key=lambda row: (not row.is_changed, row.outcome.state == "unchanged")),
        "redirects": any(row.outcome.is_redirected for row in rows),
        "has_outdated_export": any(row.outcome.is_export_outdated for row in rows),
        "errors": list(map(note, report.refusals)),
        "warnings": list(map(note, report.general_warnings)),
    }
