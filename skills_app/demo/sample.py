"""The demo's sample week: a second team, three changes and seven days of traffic, in one language.

It goes through the real actions, and its calls really run. Each step is one transaction that ends with an
audit entry, so a demo that was stopped goes on at the next step.
"""

import random
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cached_property, partial
from importlib.resources import files
from typing import Any

import yaml
from django.db import transaction
from django.utils import timezone, translation

from skills_app.actions import audit
from skills_app.actions.access import people
from skills_app.actions.admin import agents, connections
from skills_app.actions.escalations import answer
from skills_app.actions.execute import execute
from skills_app.actions.locking import locked
from skills_app.actions.publishing import checks, publish, review, submit
from skills_app.actions.routing import indexes, messages
from skills_app.actions.runs import reports
from skills_app.actions.runs.usage import record_usage
from skills_app.actions.skills.save import create_skill, save_draft
from skills_app.models import (
    Agent,
    AuditEntry,
    Change,
    Connection,
    Environment,
    Role,
    RoutedMessage,
    Run,
    Skill,
    Team,
    release_cache,
)
from skills_app.models.notices import Notice
from skills_app.routing.conversation import Turn
from skills_app.routing.router import Router
from skills_app.runtime.errors import is_failure
from skills_app.spec import documents

from . import clock, install
from .shop import CUSTOMER

_ACTION = "demo.sample"
_DAY = timedelta(days=1)
_DAYS_BEFORE_MEND, _DAYS_AFTER_MEND = (7, 6, 5, 4), (3, 2, 1)
# Besides the days: the opening change, the mend, the stopped change and the waiting call.
STEPS = len(_DAYS_BEFORE_MEND) + len(_DAYS_AFTER_MEND) + 4
# Of the buyers, who give a thumb: down if their call failed.
_SHARE_SCORED = 0.7
# What routing matches on, and what agents get back.
_NEVER_REWORDED = ("examples", "keywords", "message", "arguments", "results", "rows", "x-aliases")


def progress() -> tuple[str, int]:
    """Returns the sample's language and how many of its steps are done. Before `begin`, no language."""
    languages = list(AuditEntry.objects.filter(action=_ACTION).values_list("subject", flat=True))
    return (languages[0], len(languages) - 1) if languages else ("", 0)


@transaction.atomic
def begin(language: str) -> None:
    """Settles the language, once. A demo with changes of its own gets no sample, which would predate them."""
    admin = locked(install.own_people()["admin"])
    is_used = Change.objects.filter(created_at__gt=timezone.now() - 7 * _DAY).exists()
    if not (progress()[0] or is_used or Change.objects.count() > 2):
        audit.record(admin, _ACTION, language)


def take_next_step() -> bool:
    """Makes the next part of the sample, and returns whether there was one."""
    language, done = progress()
    if not language or done == STEPS:
        return False
    week = _Week(language, AuditEntry.objects.filter(action=_ACTION).earliest("pk").created_at)
    with transaction.atomic(), translation.override(language):
        week.steps()[done]()
        audit.record(week.admin, _ACTION, language, step=done + 1)
    return True


class _Week:
    def __init__(self, language: str, end: datetime) -> None:
        self.language, self.end = language[:2], end
        self.script = self._in_language(_read("sample.yaml"))
        self.people = install.own_people()
        self.editor, self.approver, self.admin = (self.people[name] for name in install.USERNAMES)

    def steps(self) -> list[Callable[[], None]]:
        return [
            self._open,
            *(partial(self._day, ago) for ago in _DAYS_BEFORE_MEND),
            self._mend,
            *(partial(self._day, ago) for ago in _DAYS_AFTER_MEND),
            self._submit_harmful_change,
            self._leave_a_call_waiting,
        ]

    @property
    def production(self) -> Environment:
        return Environment.objects.get(slug=Environment.PRODUCTION)

    def _open(self) -> None:
        script, admin = self.script, self.admin
        # What the install left is in both languages.
        Change.objects.update(title=script["first_change"])
        Notice.objects.filter(change__isnull=False).delete()
        RoutedMessage.objects.filter(session="", text__in=install.first_messages()).delete()
        with clock.set_back_to(self.end - 7 * _DAY - timedelta(hours=1)):
            shop = people.save_team(admin, Team.objects.get(slug="shop"), name=script["shop"])
            team = people.save_team(admin, Team(), slug="after_sales", name=script["after_sales"])
            people.set_role(admin, team, self.editor, Role.EDITOR)
            people.set_role(admin, team, self.approver, Role.APPROVER)
            for each in (shop, team):
                people.set_supervisor(admin, each, self.approver, supervises=True)
            for username, name in script["people"].items():
                people.save_person(admin, self.people[username], name=name)
            connection = Connection.objects.get(name="shop")
            teams = [*connection.teams.all(), team]
            connections.save_connection(admin, connection, description=script["connection"], teams=teams)
            agents.issue_key(admin, install.add_agent(admin, script["agent"]))
            added = [create_skill(self.editor, documents.parse(each)).skill for each in script["skills"]]
            self._publish(self._submit([*self._reword_shop(), *added], title=script["opening"]))

    def _reword_shop(self) -> list[Skill]:
        words = _read("wording.yaml")
        if self.language == "en":
            words = {chinese: english for english, chinese in words.items()}
        reworded = []
        for original in install.shop_skills():
            skill = Skill.objects.filter(name=original.name).first()
            # Somebody's own edit is not ours to publish.
            if skill and skill.main_draft().document == original:
                self._edit(skill, _reworded(original.model_dump(), words))
                reworded.append(skill)
        return reworded

    def _mend(self) -> None:
        mend, skill = self.script["mend"], Skill.objects.get(name="repair_status")
        document = skill.main_draft().document.model_dump()
        document["tools"][0]["parameters"]["properties"]["ticket"]["pattern"] = mend["pattern"]
        document["keywords"] += mend["keywords"]
        with clock.set_back_to(self.end - _DAYS_AFTER_MEND[0] * _DAY):
            self._edit(skill, document)
            self._publish(self._submit([skill], title=mend["title"], note=mend["note"]))

    def _submit_harmful_change(self) -> None:
        """Submits a change that takes the other team's messages, so that the gate stops it."""
        stopped, skill = self.script["stopped"], Skill.objects.get(name="goodwill_voucher")
        document = skill.main_draft().document.model_dump()
        self._edit(skill, document | {key: document[key] + stopped[key] for key in ("keywords", "examples")})
        self._submit([skill], title=stopped["title"], note=stopped["note"])

    def _edit(self, skill: Skill, document: dict[str, Any]) -> None:
        save_draft(self.editor, skill, documents.parse(document), skill.main_draft().revision)

    def _submit(self, skills: list[Skill], **words: Any) -> Change:
        change = submit.submit(self.editor, self.production, skills, **words)
        checks.run_check(change.latest_check())
        return change

    def _publish(self, change: Change) -> None:
        review.approve(self.approver, change)
        publish.publish(self.approver, change)

    def _day(self, ago: int) -> None:
        chance = random.Random(ago)
        usual = [visit for often, *visit in self.script["visits"] for _ in range(often)]
        visits = chance.sample(usual, len(usual) - chance.randrange(8))
        for number, visit in enumerate(visits, 1):
            with clock.set_back_to(self.end - ago * _DAY + _DAY * number / (len(visits) + 1)):
                run = self._visit(f"sample-{8 - ago}-{number}", *visit)
                if run and run.is_escalated and ago % 3:
                    answer.allow(self.approver, run, self.script["allowed"])
                    execute(run.pk)
                elif run and run.is_escalated:
                    answer.deny(self.approver, run, self.script["denied"])
                elif run and chance.random() < _SHARE_SCORED:
                    reports.score(run.pk, "down" if run.error and is_failure(run.error) else "up")
                record_usage()

    def _leave_a_call_waiting(self) -> None:
        self._visit("sample-8-1", *self.script["waiting"][1:])
        record_usage()

    def _visit(self, session: str, message: str, tool: str | None, arguments: dict[str, Any]) -> Run | None:
        """Does as an agent would: routes the message, and makes the call if it was given the tool."""
        agent, live = self._agent, self._agent.environment.live
        release, decision = release_cache.of_deployment(live), self._router.route(message)
        team = self._router.skills[decision.first].team if decision.first else ""
        messages.record(agent.environment_id, agent.pk, session, Turn(message), decision, team, release)
        owner = release.by_tool.get(tool or "")
        if not (tool and owner and any(pick.name == owner.document.name for pick in decision.offered)):
            return None
        run = Run.objects.create(
            environment=agent.environment,
            agent=agent,
            key=agent.keys.first(),
            deployment=live,
            session=session,
            context={"user_id": CUSTOMER},
            skill_id=owner.skill_id,
            tool=tool,
            arguments=arguments,
        )
        execute(run.pk)
        run.refresh_from_db()
        return run

    @cached_property
    def _agent(self) -> Agent:
        return Agent.objects.get(name=self.script["agent"])

    @cached_property
    def _router(self) -> Router:
        environment = self._agent.environment
        return indexes.router(release_cache.of_deployment(environment.live).documents, environment.index_key)

    def _in_language(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._in_language(each) for each in value]
        if not isinstance(value, dict):
            return value
        if value.keys() == {"en", "zh"}:
            return value[self.language]
        return {key: self._in_language(each) for key, each in value.items()}


def _reworded(value: Any, words: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_reworded(each, words) for each in value]
    if isinstance(value, dict):
        return {key: it if key in _NEVER_REWORDED else _reworded(it, words) for key, it in value.items()}
    return words.get(value, value) if isinstance(value, str) else value


def _read(name: str) -> Any:
    return yaml.safe_load(files(__package__).joinpath(name).read_text("utf-8"))
