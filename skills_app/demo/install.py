"""Sets the demo up through the same actions that people use, approvals included."""

import secrets
from datetime import timedelta
from importlib.resources import files
from typing import Any

from django.utils import timezone

from skills_app.actions import audit
from skills_app.actions.access import first_admin, people, tokens
from skills_app.actions.admin import agents, connections
from skills_app.actions.errors import Conflict
from skills_app.actions.publishing import checks, publish, review, submit
from skills_app.actions.routing import indexes, messages
from skills_app.actions.skills.save import create_skill
from skills_app.formats import imports
from skills_app.models import Agent, AuditEntry, Change, Connection, Environment, Role, Team, User
from skills_app.routing.conversation import Turn
from skills_app.spec.skill import Skill

from . import clock
from .shop import CUSTOMER

USERNAMES = ("editor", "approver", "admin")
_AGENT = "shop-assistant"


def is_installed() -> bool:
    return AuditEntry.objects.filter(action="demo.install").exists()


def install(shop_url: str, shop_tokens: dict[str, str]) -> None:
    setup_token = first_admin.issue_setup_token()
    if setup_token is None:
        raise Conflict("This installation has real people. Give the demo a SKILL_CONSOLE_HOME of its own.")
    admin = first_admin.create_first_admin(setup_token, username="admin", name="", password=_password())
    team = people.save_team(admin, Team(), slug="shop", name="商店 Shop")
    editor, approver = (_member(admin, team, role) for role in (Role.EDITOR, Role.APPROVER))
    staging, production = (Environment.objects.get(slug=slug) for slug in ("staging", "production"))

    description = "演示商店的订单、库存与退款服务 The demo shop's service"
    connections.save_connection(admin, Connection(), name="shop", description=description, teams=[team])
    point_at_shop(shop_url, shop_tokens)
    agent, documents = add_agent(admin, _AGENT), shop_skills()
    # Before the sample week, which may be added later.
    with clock.set_back_to(timezone.now() - timedelta(days=8)):
        skills = [create_skill(editor, document).skill for document in documents]
        on_staging = submit.submit(editor, staging, skills, title="商店的第一批技能 The shop's first skills")
        _check_and_publish(editor, on_staging)
        on_production = submit.promote(editor, on_staging, production)
        review.approve(approver, on_production)
        _check_and_publish(approver, on_production)
    _route_sample_messages(agent, documents)
    audit.record(admin, "demo.install", team.slug)


def own_people() -> dict[str, User]:
    """Returns the people whom the install made, by their first usernames, whatever they are called now."""
    admin, editor, approver = User.objects.order_by("pk")[:3]
    return {"editor": editor, "approver": approver, "admin": admin}


def shop_skills() -> list[Skill]:
    return imports.read(files(__package__).joinpath("skills.json").read_bytes()).skills


def first_messages() -> list[str]:
    return files(__package__).joinpath("messages.txt").read_text("utf-8").splitlines()


def add_agent(admin: User, name: str) -> Agent:
    return agents.save_agent(
        admin,
        Agent(),
        name=name,
        environment=Environment.objects.get(slug=Environment.PRODUCTION),
        sees_everything=True,
        max_risk=Agent.MaxRisk.DESTRUCTIVE,
        pinned_context={"user_id": CUSTOMER},
    )


def point_at_shop(url: str, shop_tokens: dict[str, str]) -> None:
    admin, connection = User.objects.get(username="admin"), Connection.objects.get(name="shop")
    for slug, token in shop_tokens.items():
        environment = Environment.objects.get(slug=slug)
        connections.set_value(admin, connection, environment, base_url=url, auth="bearer", secret=token)


def new_sign_ins() -> dict[str, Any]:
    admin, users = User.objects.get(username="admin"), {}
    for username in USERNAMES:
        password = _password()
        person = people.save_person(admin, User.objects.get(username=username), password=password)
        _row, token = tokens.issue_token(person, "demo")
        users[username] = {"username": username, "password": password, "token": token}
    _key, agent_key = agents.issue_key(admin, Agent.objects.get(name=_AGENT))
    return {"users": users, "agent_key": agent_key}


def _member(admin: User, team: Team, role: Role) -> User:
    person = people.save_person(admin, User(), username=role.value, password=_password())
    people.set_role(admin, team, person, role)
    return person


def _check_and_publish(actor: User, change: Change) -> None:
    checks.run_check(change.latest_check())
    publish.publish(actor, change)


def _route_sample_messages(agent: Agent, skills: list[Skill]) -> None:
    """Routes sample messages, so that there is traffic to replay, and some that matches nothing."""
    router = indexes.router(skills, Environment.objects.get(pk=agent.environment_id).index_key)
    for text in first_messages():
        decision = router.route(text)
        team = router.skills[decision.first].team if decision.first else ""
        messages.record(agent.environment_id, agent.pk, "", Turn(text), decision, team)


def _password() -> str:
    return secrets.token_urlsafe(12)
