"""What a change, an undo or a rollback would do to guards: which differ, and which would break."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from uuid import UUID

from skills_app.actions.skills.toolbox import Connections
from skills_app.models import Check, ConnectionValue, Environment, release_cache
from skills_app.models.releases import VersionMap
from skills_app.runtime.guards import cases
from skills_app.spec.dependencies import NEVER_REMEMBERED, UNDECLARED, Toolbox
from skills_app.spec.guard_changes import OwnedGuard, Sides, Skills
from skills_app.spec.problems import Problem, _, problem
from skills_app.spec.skill import Skill, Tool


class Comparison(Sides):
    """An environment's skills by their ids, before and after. One that stays is the same object in both."""

    def __init__(self, environment: Environment, before: Skills, after: Skills) -> None:
        super().__init__(before, after)
        self.environment = environment

    @classmethod
    def of_check(cls, check: Check) -> "Comparison":
        environment = check.change.environment
        base = release_cache.of_deployment(environment.deployments.filter(number=check.base_number).first())
        return cls(environment, base.by_id, release_cache.load(check.release_id).by_id)

    @classmethod
    def with_live(cls, environment: Environment, versions: VersionMap) -> "Comparison":
        live = release_cache.of_deployment(environment.live)
        return cls(environment, live.by_id, release_cache.of_versions(versions).by_id)

    @cached_property
    def _concerned(self) -> dict[UUID, Skill]:
        """The skills that move, and those with a guard that rests on one that does."""
        resting = {each.after.key for each in self.changes if each.after}
        moved = {key for key, skill in self.after.items() if self.before.get(key) is not skill}
        tools = {tool.name for key in moved for tool in self.after[key].tools}
        return {
            key: skill
            for key, skill in self.after.items()
            if key in moved or key in resting or (skill.guards and tools & skill.named_tools)
        }

    def warnings(self) -> list[Problem]:
        """Returns what may keep a guard from being worked out. Another skill's old faults are left out."""
        found = []
        for key, skill in self._concerned.items():
            known = list(self.old.warnings(skill)) if self.before.get(key) is skill else []
            found += [each.about(skill.name) for each in self.new.warnings(skill) if each not in known]
        return found

    def confirmations_dropped(self) -> Iterator[Problem]:
        for name, was in self.old.tools.items():
            now = self.new.tools.get(self.renamed.get(name, name))
            if was.confirm and now and not now.confirm:
                template = _("The user will no longer be asked the question of %(name)s.")
                yield problem(template, name=now.name).about(self.new.owners[now.name].name)

    def failing_tests(self) -> Iterator[Problem]:
        """Yields the guard tests that would fail.

        A test that follows the clock may come to fail by itself. That holds up only its own skill's edits.
        """
        for key, skill in self._concerned.items():
            found = list(cases.failures(skill, self.new.tools))
            if found and self.before.get(key) is skill:
                known = {each.path for each in cases.failures(skill, self.old.tools)}
                found = [each for each in found if each.path not in known]
            yield from (each.about(skill.name) for each in found)

    def fields_taken(self) -> Iterator[Problem]:
        """Yields the fields that a guard's look-ups would stop giving, and the facts that they would lack."""
        for change in self.changes:
            before, after = change.before, change.after
            if before and after and change.foundations and not change.has_new_rule:
                known = _lookup_doubts(self.old, before)
                yield from (after.named_in(it) for it in _lookup_doubts(self.new, after) if it not in known)

    def guards_shed(self) -> Iterator[Problem]:
        template = _(
            "The tool %(name)s would leave it behind by being renamed or moved. "
            "Name the tool in the guard, or first take the guard off it in a change of its own."
        )
        for change in self.changes:
            yield from (change.latest.named_in(problem(template, "tools", name=name)) for name in change.shed)

    def failing_lookups(self) -> Iterator[Problem]:
        """Yields the guards that differ, and whose look-ups lack a connection, or context from an agent."""
        if not self._looked_up:
            return
        connections, agents = Connections(), list(self.environment.agents.prefetch_related("teams"))
        tokens = ConnectionValue.token_names_in(self.environment.pk)
        scopes = [(agent, agent.scope()) for agent in agents]
        for owned, used in self._looked_up:
            owner = self.new.owners[used.name].model_copy(update={"tools": [used]})
            for each in connections.problems(owner, self.environment):
                yield owned.named_in(replace(each, path=("lookups",)))
            for agent, scope in scopes:
                lacking = self.new.context_lacking([used], scope, agent.known_context, tokens)
                if lacking and self.new.reached_by(scope).intersection(owned.tools):
                    template = _(
                        "Its look-up needs %(context)s, which the agent %(agent)s does not send. "
                        "An admin can add that to the agent's context."
                    )
                    names = ", ".join(sorted(lacking))
                    yield owned.named_in(problem(template, "lookups", agent=agent.name, context=names))

    @cached_property
    def _looked_up(self) -> list[tuple[OwnedGuard, Tool]]:
        """Each enforced guard that differs, with each tool that its look-ups call."""
        found, tools = [], self.new.tools
        for owned in (each.after for each in self.changes):
            if owned and owned.guard.mode == "enforce":
                names = {each.tool for each in owned.guard.lookups} & tools.keys()
                names |= {name for each in names for name in self.new.reached_from(tools[each])}
                found += [(owned, tools[name]) for name in sorted(names)]
        return found


def _lookup_doubts(toolbox: Toolbox, owned: OwnedGuard) -> list[Problem]:
    found = []
    for each in toolbox.warnings(owned.skill):
        if each.guard != owned.guard.title.strip() or "message" in each.path:
            continue
        if each.template == UNDECLARED:
            template = _("It reads %(field)s, which the look-up's tool would no longer give.")
            found.append(problem(template, "lookups", **each.values))
        elif each.template == NEVER_REMEMBERED and "lookups" in each.path:
            found.append(problem(NEVER_REMEMBERED, "lookups", **each.values))
    return found
