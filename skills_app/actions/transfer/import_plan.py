"""What an import would do to the drafts. Nothing here writes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from uuid import UUID

from django.db.models import QuerySet

from skills_app.actions import handlers, policy
from skills_app.actions.skills import drafts, toolbox
from skills_app.formats import naming, updates, values
from skills_app.formats.batch import Addition, Place
from skills_app.formats.imports import Reading
from skills_app.models import Draft, Role, Skill, Team, ToolName, User
from skills_app.spec import completeness, documents, merge
from skills_app.spec import skill as spec
from skills_app.spec.problems import InputError, Problem, _, problem

from . import import_origins
from .import_origins import Origin
from .import_report import Outcome, Report

# The skills to take, each with the revision that its draft had in the preview: 0 if new, None for any.
Picks = Mapping[str, int | None]
# Gives the skill with the file's edits, from the one that they apply to, and may add to the warnings.
Edit = Callable[[spec.Skill, list[Problem]], spec.Skill]

_GOES_ELSEWHERE = _("The file names the team %(named)s, but it goes to %(team)s.")
_UNKNOWN_EXPORT = _("This console did not make this export, so the file replaces what the draft says.")
_CLASH_SINCE_EXPORT = _(
    "Both the file and the draft changed this after the export: %(names)s. Choose which to keep."
)
_CLASH_SINCE_PREVIEW = _(
    "Someone changed the same fields of this draft after the preview: %(names)s. Choose which to keep."
)
_REDIRECTED = _(
    "This skill calls %(old)s. Pick it by name to have it call %(new)s, or give a prefix to keep both."
)


@dataclass(frozen=True)
class Instructions:
    """What the person who imports has decided."""

    update: bool = False
    # Take an export as it stands, even where that undoes what was saved since it was made.
    overwrite: bool = False
    only: Picks | None = None
    # The revisions that a preview showed, for skills that `only` gives none.
    revisions: Mapping[str, int] = field(default_factory=dict)
    # "mine" for the file or "theirs" for the draft, by `Outcome.key_of` a clash.
    choices: merge.Choices = field(default_factory=dict)
    # For an import that runs later: each draft's revision when it was asked for, by the draft's id.
    since: Mapping[str, int] | None = None
    # The skills that an earlier attempt wrote. People may have edited them since.
    done: Collection[str] = ()


def stale() -> InputError:
    return InputError(problem(_("Someone changed this draft after the preview. Preview it again.")))


def plan(actor: User, team: Team, found: Reading, asked: Instructions) -> Report:
    origins = import_origins.find(actor, found)
    planner = _Planner(actor, team, found, asked)
    for document in found.skills:
        place = found.places[document.name]
        with planner.leaving_out(place, document.name):
            if origin := origins.of_skills.get(document.name):
                planner.take_export(origin, place, document.name)
            else:
                planner.take_skill(
                    document, origins.notes.get(document.name), document.name in origins.foreign
                )
    for addition, origin in origins.additions:
        with planner.leaving_out(addition.place, addition.skill):
            if origin:
                planner.take_export(origin, addition.place, addition.skill, is_addition=True)
            else:
                planner.take_addition(addition)
    for name in sorted((asked.only or {}).keys() - planner.offered):
        planner.errors.append(problem(_("The import holds no skill of this name.")).about(name[:80]))
    general = [each for unclaimed in planner.warnings.values() for each in unclaimed]
    outcomes = list(planner.outcomes.values())
    return Report(
        outcomes=[each for each in outcomes if not each.question],
        undecided=[each for each in outcomes if each.question],
        general_warnings=[*general, *origins.warnings],
        refusals=planner.errors,
        operations=found.operations,
        calls_a_service=bool(found.operations or found.base_urls),
        taken_names=planner.names_of_other_teams(),
    )


class _Planner:
    def __init__(self, actor: User, team: Team, found: Reading, asked: Instructions) -> None:
        self.team, self.found, self.asked = team, found, asked
        # Creating a skill beside one that the actor cannot see reports the clash of names.
        self.drafts = Draft.objects.select_related("skill__team").filter(
            skill__in=policy.skills(actor), skill__removed_at=None, kind=Draft.Kind.MAIN
        )
        self.own_drafts = self.drafts.filter(skill__team=team)
        self.editable_teams = set(policy.teams(actor, Role.EDITOR).values_list("slug", flat=True))
        self.has_several_teams = len({each.team for each in found.skills} - {""}) > 1
        # Read once, so that thousands of new skills cost no query each.
        self.skill_ids = dict(Skill.objects.values_list("name", "pk"))
        self.tool_owners = dict(ToolName.objects.values_list("name", "skill"))
        self.connections = toolbox.Connections()
        self.outcomes: dict[str, Outcome] = {}
        self.offered: set[str] = set()
        self.errors = list(found.errors)
        self.warnings: dict[str, list[Problem]] = defaultdict(list)
        for each in found.warnings:
            self.warnings[each.subject].append(each)

    @contextmanager
    def leaving_out(self, place: Place, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.errors += [each.about(str(Place(place.file, place.line, name))) for each in error.problems]

    def names_of_other_teams(self) -> list[str]:
        teams = dict(Skill.objects.values_list("pk", "team__slug"))
        found = set()
        for document in self.found.skills:
            own = (None, self.team.slug, document.team if self.has_several_teams else None)
            holders = [(tool.name, self.tool_owners.get(tool.name)) for tool in document.tools]
            holders.append((document.name, self.skill_ids.get(document.name)))
            found |= {name for name, holder in holders if holder and teams.get(holder) not in own}
        return sorted(found)

    def take_export(self, origin: Origin, place: Place, name: str, *, is_addition: bool = False) -> None:
        """Plans an entry of this console's own export, which goes to the skill that it was made from."""

        def edit(source: spec.Skill, warnings: list[Problem]) -> spec.Skill:
            edited = origin.edited(warnings)
            if edited.team != source.team and edited.team not in self.editable_teams:
                warnings.append(problem(_GOES_ELSEWHERE, named=edited.team[:64], team=source.team))
                edited = edited.model_copy(update={"team": source.team})
            return edited

        if (draft := self.drafts.filter(skill=origin.skill_id).first()) is None:
            self.offered.add(name)
            removed = problem(_("This skill was removed after the export. Bring it back to import it."))
            if documents.content_hash(edit(origin.document, [])) != documents.content_hash(origin.document):
                raise InputError(removed)
            self.warnings[str(place)] = [removed.about(str(place))]
            return
        if not (outcome := self._merged(draft, place, edit, origin, name)):
            return
        if draft.content_hash != documents.content_hash(origin.document) and not self.asked.overwrite:
            outcome.is_export_outdated = True
            outcome.warn(problem(_("The draft differs from what was exported. Its other edits stay.")))
        if outcome.state == "updated" and (team := outcome.document.team) != self.team.slug:
            outcome.warn(problem(_("This goes to the draft of %(team)s."), team=team))
        known = draft.document.cases
        only_adds = is_addition and not self.asked.overwrite and outcome.document.cases[: len(known)] == known
        self._accept(outcome, may_replace=self.asked.update or only_adds)

    def take_skill(self, imported: spec.Skill, note: Problem | None, is_foreign_export: bool) -> None:
        place, is_definition = self.found.places[imported.name], imported.name in self.found.definitions_only
        drafts = self.own_drafts if is_definition else self.drafts
        draft = _draft_of(drafts, self.skill_ids.get(imported.name))
        if draft is None and is_definition and len(imported.tools) == 1:
            # People may have renamed the skill, or moved its tool into another.
            draft = _draft_of(drafts, self.tool_owners.get(imported.tools[0].name))
        goes_home = self.has_several_teams and imported.team in self.editable_teams
        team = imported.team if goes_home else self.team.slug
        is_elsewhere = draft is not None and draft.skill.team.slug != team

        def edit(existing: spec.Skill | None, warnings: list[Problem]) -> spec.Skill:
            warnings += [note] if note else []
            if imported.team not in ("", team) and not is_elsewhere:
                warnings.append(problem(_GOES_ELSEWHERE, named=imported.team, team=team))
            if existing and is_definition:
                return updates.with_definitions(existing, imported, warnings)
            if existing and imported.name in self.found.partial:
                warnings += updates.not_cleared(existing, self.found.empty_cells.get(imported.name, []))
                return updates.with_stated_fields(existing, imported)
            document = imported.model_copy(
                update={"team": existing.team if existing and is_elsewhere else team}
            )
            warnings += [*self.connections.problems(document), *handlers.problems(document)]
            # Those of a definition were reported when it was read.
            warnings += [] if is_definition else completeness.blockers(document)
            return document

        outcome = self._merged(draft, place, edit) if draft else self._created(imported.name, place, edit)
        if outcome is None:
            return
        if draft and outcome.state == "updated":
            if is_elsewhere:
                template = _("A skill of this name belongs to %(team)s. Import into that team to update it.")
                raise InputError(problem(template, team=draft.skill.team.slug))
            if is_foreign_export:
                outcome.warn(problem(_UNKNOWN_EXPORT))
            if is_definition:
                self._ask_before_redirecting(outcome, draft)
        self._accept(outcome, may_replace=self.asked.update)

    def take_addition(self, addition: Addition) -> None:
        matches = (
            list(self.own_drafts.filter(skill__name=addition.skill))
            or list(self.own_drafts.filter(skill__title=addition.skill)[:2])
            or list(self.own_drafts.filter(skill__name=naming.skill_name(addition.skill)))
        )
        if len(matches) != 1:
            template = _("The team has no skill, or more than one, with the name or title %(name)s.")
            raise InputError(problem(template, name=addition.skill[:80]))
        [draft] = matches
        if outcome := self._merged(
            draft, addition.place, lambda old, _: updates.with_addition(old, addition)
        ):
            # Adding loses nothing, but rows replace those that are there.
            self._accept(outcome, may_replace=self.asked.update or not addition.rows)

    def _created(
        self, name: str, place: Place, create: Callable[[None, list[Problem]], spec.Skill]
    ) -> Outcome | None:
        if not self._is_picked(place, name):
            return None
        if self._previewed(name):
            raise stale()
        warnings: list[Problem] = []
        outcome = Outcome(place, create(None, warnings), None, self.warnings.pop(str(place), []))
        outcome.warn(*warnings)
        return outcome

    def _merged(
        self, draft: Draft, place: Place, edit: Edit, origin: Origin | None = None, alias: str = ""
    ) -> Outcome | None:
        """Merges the file's edits into the draft.

        The file's edits are to what was exported, or else previewed. What was saved since then stays.
        """
        name = draft.skill.name
        if not self._is_picked(place, name, alias or name):
            return None
        # A workbook may add to one skill from two of its tabs.
        earlier = self.outcomes.get(name) or Outcome(place, draft.document, draft)
        base, revision = origin.document if origin else None, self._previewed(name)
        if revision is None and self.asked.since is not None:
            revision = self.asked.since.get(str(draft.pk), 0)
        if origin and self.asked.overwrite and name not in self.outcomes:
            if revision not in (None, draft.revision):
                raise stale()
            # A file that cannot hold guards says nothing about them.
            guarded = origin.document if origin.holds_guards else draft.document
            earlier.document = updates.with_guards_of(origin.document, guarded)
        if base is None:
            base = (
                earlier.document if revision in (None, draft.revision) else draft.document_at(revision or 0)
            )
        if base is None:
            raise stale()
        warnings: list[Problem] = []
        edited, clashes = edit(base, warnings), []
        base_hash = documents.content_hash(base)
        if documents.content_hash(edited) == base_hash:
            edited = earlier.document
        elif documents.content_hash(earlier.document) != base_hash:
            choices = {key.removeprefix(f"{name}."): side for key, side in self.asked.choices.items()}
            merged = merge.merge_skills(base, edited, earlier.document, choices)
            edited, clashes = documents.parse(merged.value), merged.clashes
        outcome = replace(earlier, document=edited, clashes=[*earlier.clashes, *clashes], previewed=revision)
        outcome.warnings = [*earlier.warnings, *self.warnings.pop(str(place), [])]
        outcome.warn(*warnings, *updates.guards_removed(draft.document, edited))
        if clashes:
            template = _CLASH_SINCE_EXPORT if origin else _CLASH_SINCE_PREVIEW
            outcome.question = problem(template, names=values.listed(each.field for each in outcome.clashes))
        return outcome

    def _is_picked(self, place: Place, *names: str) -> bool:
        self.offered.update(names)
        is_wanted = self.asked.only is None or self.asked.only.keys() & set(names)
        if is_wanted and not any(name in self.asked.done for name in names):
            return True
        self.warnings.pop(str(place), None)
        return False

    def _previewed(self, name: str) -> int | None:
        revision = (self.asked.only or {}).get(name)
        return self.asked.revisions.get(name) if revision is None else revision

    def _ask_before_redirecting(self, outcome: Outcome, draft: Draft) -> None:
        """Asks before a tool is pointed at another call.

        Two services may name an operation alike, and the second must not take over the first's skill.
        """
        old = {tool.name: tool for tool in draft.document.tools}
        for tool in outcome.document.tools:
            if tool.name in old and updates.is_redirected(old[tool.name], tool):
                outcome.is_redirected = True
                calls = {"old": updates.target(old[tool.name]), "new": updates.target(tool)}
                outcome.warn(
                    problem(_("%(tool)s calls %(old)s, and would call %(new)s."), tool=tool.name, **calls)
                )
                is_live = draft.skill.live_in.filter(version__isnull=False).exists()
                if self.asked.only is None and (
                    is_live or old[tool.name].connection not in ("", tool.connection)
                ):
                    outcome.question = outcome.question or problem(_REDIRECTED, **calls)

    def _accept(self, outcome: Outcome, *, may_replace: bool) -> None:
        if outcome.draft and (outcome.state == "updated" or outcome.clashes):
            if (team := outcome.draft.skill.team.slug) not in self.editable_teams:
                raise InputError(problem(_("Only an editor of %(team)s can change this skill."), team=team))
            if not may_replace:
                raise InputError(problem(_("A different draft has this name. Allow updates to replace it.")))
        self._require_free_names(outcome.document, outcome.draft.skill if outcome.draft else Skill())
        self.outcomes[outcome.name] = outcome

    def _require_free_names(self, document: spec.Skill, skill: Skill) -> None:
        owners = {self.skill_ids.get(document.name), *(self.tool_owners.get(t.name) for t in document.tools)}
        if owners - {None, skill.pk} and (clashes := list(drafts.name_problems(document, skill))):
            raise InputError(*clashes)


def _draft_of(drafts: QuerySet[Draft], skill_id: UUID | None) -> Draft | None:
    return drafts.filter(skill=skill_id).first() if skill_id else None
