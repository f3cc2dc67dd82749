"""An import's report as the pages show it: first as a preview, and then as the result."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

from console.web import clashes, diffs, labels
from console.web.submitting import naming
from skills_app.actions.transfer.import_report import Outcome, Report
from skills_app.models import Skill, Team
from skills_app.spec import skill as spec

from . import wording

_MOST_DIFFS = 200


@dataclass
class Row:
    outcome: Outcome
    is_ticked: bool = False
    differences: list[diffs.Row] = field(default_factory=list)
    # Once it is written.
    skill: Skill | None = None

    @property
    def is_changed(self) -> bool:
        return self.outcome.state == "updated" or bool(self.outcome.clashes)

    @property
    def notes(self) -> list[wording.Note]:
        return list(map(wording.note, self.outcome.warnings))

    @property
    def choices(self) -> list[diffs.Choice]:
        """For each clash. Whoever does not look keeps the colleague's text, and still has the file."""
        found = self.outcome.clashes
        return [
            replace(choice, key=self.outcome.key_of(clash), suggests_theirs=clash.choice != "mine")
            for clash, choice in zip(found, clashes.of_skill(found), strict=True)
        ]

    @property
    def risk(self) -> tuple[str, str] | None:
        """The highest of its tools', and the words for it."""
        tools = self.outcome.document.tools
        highest = spec.riskiest(tool.risk for tool in tools)
        return (highest, str(labels.RISKS[highest])) if tools else None


def preview(report: Report, team: Team, ticked: Collection[str] | None) -> dict[str, Any]:
    rows = [
        Row(each, not each.is_redirected and (ticked is None or each.name in ticked))
        for each in (*report.undecided, *report.outcomes)
    ]
    for row in [each for each in rows if each.outcome.state == "updated"][:_MOST_DIFFS]:
        draft = row.outcome.draft
        row.differences = diffs.rows(draft.document if draft else None, row.outcome.document)
    connections = [(each.name, wording.connection(each)) for each in team.connections.all()]
    return {
        **_common(report, rows),
        "connections": connections,
        "changed": sum(row.is_changed for row in rows),
    }


def result(report: Report, team: Team) -> dict[str, Any]:
    skills = Skill.objects.in_bulk([each.document.name for each in report.outcomes], field_name="name")
    rows = [Row(each, skill=skills.get(each.document.name)) for each in report.outcomes]
    teams = {"team": team.slug} if all(each.team_id == team.pk for each in skills.values()) else {}
    return {
        # Someone saved a clashing edit after the preview, so these are offered again.
        **_common(report, [*(Row(each, is_ticked=True) for each in report.undecided), *rows]),
        "is_done": True,
        "changed": len(report.updated),
        "team": team,
        "to_submit": urlencode(naming(skills.values(), **teams), doseq=True),
    }


def _common(report: Report, rows: list[Row]) -> dict[str, Any]:
    return {
        "report": report,
        # What needs a look comes first.
        "rows": sorted(rows, key=lambda row: (not row.is_changed, row.outcome.state == "unchanged")),
        "redirects": any(row.outcome.is_redirected for row in rows),
        "has_outdated_export": any(row.outcome.is_export_outdated for row in rows),
        "errors": list(map(wording.note, report.refusals)),
        "warnings": list(map(wording.note, report.general_warnings)),
    }
