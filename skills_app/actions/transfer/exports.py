"""Taking skills away as files: the drafts, or what is live in an environment."""

from collections.abc import Collection

from django.db import transaction

from skills_app.actions import policy
from skills_app.formats import exports, marks, tool_definitions
from skills_app.models import Draft, Environment, ExportedFile, ExportedSkill, Role, Team, User, Version
from skills_app.spec.problems import InputError, Problem, _, problem


def export_skills(
    actor: User,
    format_name: str,
    *,
    names: Collection[str] | None = None,
    team: Team | None = None,
    environment: Environment | None = None,
    strict: bool = False,
    chinese: bool = False,
    preview: bool = False,
) -> exports.Export:
    """Exports skills: all that the actor may see unless `names` is given, and drafts unless `environment` is.

    What the file is made from is kept for when it is imported again, unless this is only a `preview`.
    """
    policy.require_role(actor, Role.VIEWER, *filter(None, [team]))
    skills = policy.skills(actor).filter(removed_at=None, **({"team": team} if team else {}))
    if names is not None:
        skills = skills.filter(name__in=names)
        if unknown := set(names) - set(skills.values_list("name", flat=True)):
            template = _("You can see no skill named %(name)s.")
            raise InputError(*(problem(template, name=name[:80]) for name in sorted(unknown)))
    sources: list[Draft | Version]
    warnings: list[Problem] = []
    if environment is None:
        sources = list(Draft.objects.filter(skill__in=skills, kind=Draft.Kind.MAIN))
    else:
        versions = Version.objects.filter(live_in__environment=environment, skill__in=skills)
        sources = list(versions)
        warnings += [
            problem(_("Left out, since it is not live there.")).about(skill.name)
            for skill in skills.exclude(pk__in=versions.values("skill"))
        ]
        warnings += [
            problem(_("It is switched off there, but the file cannot say so.")).about(skill.name)
            for skill in skills.filter(switch_offs__environment=environment, pk__in=versions.values("skill"))
        ]
    if not sources:
        raise InputError(problem(_("There is no skill to export.")))
    rows = [ExportedSkill(skill_id=each.skill_id, text=each.text) for each in sources]
    rows.sort(key=lambda row: row.document.name)
    documents = [row.document for row in rows]
    export = exports.export(documents, format_name, strict=strict, chinese=chinese, marked=True)
    export.warnings[:0] = warnings
    if not preview:
        _record_export(rows, format_name, strict and format_name in tool_definitions.FORMATS)
    return export


def _record_export(rows: list[ExportedSkill], format_name: str, strict: bool) -> None:
    for row in rows:
        row.mark = marks.of_skill(row.document)
    mark = marks.of_file([row.document for row in rows], format_name, strict=strict)
    file = ExportedFile(mark, format_name, strict, [row.mark for row in rows])
    known = set(ExportedSkill.objects.filter(mark__in=file.skill_marks).values_list("mark", "skill"))
    with transaction.atomic():
        new = [row for row in rows if (row.mark, row.skill_id) not in known]
        ExportedSkill.objects.bulk_create(new, ignore_conflicts=True)
        if format_name in (*exports.SHEET_FORMATS, *tool_definitions.FORMATS):
            ExportedFile.objects.bulk_create(
                [file], update_conflicts=True, unique_fields=["mark"], update_fields=["exported_at"]
            )
