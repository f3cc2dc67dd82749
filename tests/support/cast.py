"""A fixed cast of people, and short ways to bring about a state through the real actions."""

import pytest
from django.db import connection
from django.test import Client

from skills_app.actions.access import tokens
from skills_app.actions.admin import agents, connections, language_models
from skills_app.actions.chat import start
from skills_app.actions.execute import execute
from skills_app.actions.publishing import checks, publish, review, submit
from skills_app.actions.routing import indexes, live_index, messages
from skills_app.actions.skills import proposals, save
from skills_app.models import (
    Agent,
    AgentKey,
    Check,
    Connection,
    Environment,
    Fitting,
    LanguageModel,
    Membership,
    ProposalJob,
    RoutedMessage,
    Run,
    Skill,
    Team,
    User,
)
from skills_app.models.bootstrap import APPEND_ONLY
from skills_app.routing.conversation import Turn
from skills_app.routing.encoders import NoEncoder
from skills_app.routing.index import fit, index_key
from skills_app.spec import documents
from tests.support import builders

PASSWORD = "a long test password"
_ROLES = {
    "viewer": ("shop", "viewer"),
    "editor": ("shop", "editor"),
    "teammate": ("shop", "approver"),
    "approver": ("shop", "approver"),
    "outsider": ("billing", "approver"),
}


class Cast:
    def __init__(self):
        self.shop, self.billing = (Team.objects.create(slug=slug, name=slug) for slug in ("shop", "billing"))
        self.staging, self.production = Environment.objects.order_by("-slug")
        self.admin = self.person("admin", is_admin=True)
        for username, (team, role) in _ROLES.items():
            setattr(self, username, self.person(username))
            self.grant(getattr(self, username), getattr(self, team), role)

    def person(self, username, **fields):
        person = User(username=username, **fields)
        person.set_password(PASSWORD)
        person.save()
        return person

    def grant(self, person, team, role):
        Membership.objects.update_or_create(user=person, team=team, defaults={"role": role})

    def create(self, name="gift_wrap", by=None, **fields):
        return save.create_skill(by or self.editor, builders.skill(name, **fields)).skill

    def edit(self, skill, by=None, **fields):
        document = documents.parse({**skill.main_draft().document.model_dump(), **fields})
        return save.save_draft(by or self.editor, skill, document, None)

    def submit(self, *skills, by=None, to=None, removals=()):
        change = submit.submit(by or self.editor, to or self.production, skills, removals)
        self.run_checks()
        return change

    def run_checks(self):
        """What the worker does."""
        for check in Check.objects.filter(status="pending"):
            checks.run_check(check)
            publish.resume_after_checks(check.change)

    def run_fittings(self):
        for asked in Fitting.objects.all():
            indexes.run_fitting(asked)
        live_index.catch_up()

    def run_proposals(self):
        for asked in ProposalJob.objects.all():
            proposals.run_job(asked)

    def router(self):
        """As a web process would load it for production."""
        environment = Environment.objects.get(slug="production")
        return indexes.router(indexes.skills_of(environment.live.release_id), environment.index_key)

    def route(self, text, agent=None):
        agent, router = agent or Agent.objects.first() or self.agent(), self.router()
        scope = agent.scope()
        decision = router.route(
            text, visible=[name for name, each in router.skills.items() if scope.view(each)]
        )
        team = router.skills[decision.first].team if decision.first else ""
        messages.record(self.production.pk, agent.pk, "", Turn(text), decision, team)
        return RoutedMessage.objects.first()

    def publish(self, change, by=None):
        if not publish.publish(by or self.admin, change):
            self.run_checks()
        change.refresh_from_db()
        return change

    def ship(self, *skills, approver=None, **options):
        change = self.submit(*skills, **options)
        if change.state == "open":
            review.approve(approver or self.approver, change)
        return self.publish(change)

    def live(self, environment=None):
        """The number of each live version by name, from the release that agents are served."""
        environment = Environment.objects.get(pk=(environment or self.production).pk)
        versions = environment.live_versions()
        rows = environment.live_skills.exclude(version=None)
        assert versions == {str(row.skill_id): row.version_id for row in rows}
        return {row.version.name: row.version.number for row in rows}

    def connect(self, url="https://shop.example", environments=None, **value):
        row = connections.save_connection(self.admin, Connection(), name="shop", teams=[self.shop])
        for environment in environments or (self.staging, self.production):
            connections.set_value(self.admin, row, environment, base_url=url, **value)
        return row

    def agent(self, name="assistant", **fields):
        fields = {
            "environment": self.production,
            "sees_everything": True,
            "max_risk": "destructive",
            **fields,
        }
        return agents.save_agent(self.admin, Agent(), name=name, **fields)

    def add_model(self, server, name="scripted", **fields):
        return language_models.save_model(
            self.admin, LanguageModel(), name=name, base_url=server.url, model="m", **fields
        )

    def chat(self, message, session="talk", key=None, **context):
        """One turn, as the web process accepts it and the worker takes it."""
        key = (
            key
            or AgentKey.objects.last()
            or agents.issue_key(self.admin, Agent.objects.first() or self.agent())[0]
        )
        live = Environment.objects.get(slug="production").live
        run = Run(
            kind="chat",
            environment=self.production,
            agent=key.agent,
            key=key,
            deployment=live,
            session=session,
        )
        run.arguments, run.context = {"message": message}, context
        execute(start.for_agent(run, key.agent_id))
        return Run.objects.get(pk=run.pk)

    def queued_run(self, tool, arguments=None):
        agent = Agent.objects.first() or self.agent()
        return Run(
            environment=self.production,
            agent=agent,
            key=agents.issue_key(self.admin, agent)[0],
            deployment=Environment.objects.get(slug="production").live,
            skill=Skill.objects.get(tool_names=tool),
            tool=tool,
            arguments=arguments or {},
        )

    def browser(self, person, **defaults):
        client = Client(**defaults)
        client.force_login(person)
        return client

    def api(self, person):
        return Api(tokens.issue_token(person, "test")[1])


class Api(Client):
    def __init__(self, token):
        super().__init__(headers={"Authorization": f"Bearer {token}"})

    def send(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        data = (
            ""
            if body is None
            else body
            if isinstance(body, bytes)
            else self._encode_json(body, "application/json")
        )
        return self.generic(method, f"/api/v1/{path}", data, "application/json", headers=headers)


_fitted = {}


@pytest.fixture
def remembered_fits(monkeypatch):
    """Hundreds of tests publish the same few texts, each into an empty database."""

    def fit_once(skills, encoder, progress):
        if encoder.name != NoEncoder.name:
            return fit(skills, encoder, progress)
        if (key := index_key(skills, encoder.name)) not in _fitted:
            _fitted[key] = fit(skills, encoder, progress)
        return _fitted[key]

    monkeypatch.setattr(indexes, "fit", fit_once)


@pytest.fixture
def cast(db, remembered_fits):
    return Cast()


@pytest.fixture
def committed_cast(transactional_db):
    """For tests whose threads must see each other's commits."""
    yield Cast()
    # SQLite is emptied with DELETE, which the triggers refuse. They come back with the emptying.
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            for model in APPEND_ONLY:
                cursor.execute(f"DROP TRIGGER {model._meta.db_table}_no_delete")
