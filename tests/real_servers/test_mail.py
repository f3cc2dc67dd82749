"""Notices through Mailpit, which demands TLS and a password."""

import runpy
from pathlib import Path

import httpx
import pytest

from skills_app.actions.notices import send
from skills_app.actions.publishing.notify import Event, announce
from skills_app.models import Change, User
from skills_app.models.notices import Delivery
from tests import stack
from tests.support.stores import Store, free_port

pytestmark = pytest.mark.embedded_only


class Mailpit(Store):
    def __init__(self, tls, demand):
        self.tls, self.demand, self.smtp_port = tls, demand, free_port()

    def prepare(self):
        Path(self.folder, "users").write_text("skills@example.com:p@ss/1\n")

    def command(self):
        return [
            *(stack.MAILPIT, "--listen", f"127.0.0.1:{self.port}", "--smtp", f"127.0.0.1:{self.smtp_port}"),
            *("--smtp-tls-cert", self.tls.server, "--smtp-tls-key", self.tls.server, self.demand),
            *("--smtp-auth-file", "users", "--database", "mail.db"),
            *("--disable-version-check", "--smtp-disable-rdns"),
        ]

    def answers(self):
        return httpx.get(f"http://127.0.0.1:{self.port}/readyz", trust_env=False).is_success

    def messages(self):
        return httpx.get(f"http://127.0.0.1:{self.port}/api/v1/messages", trust_env=False).json()["messages"]


@pytest.fixture
def configure(settings, monkeypatch):
    """Takes the mail settings from the product's own reading of its variables."""

    def read(url):
        monkeypatch.setenv("SKILL_CONSOLE_EMAIL_URL", url)
        monkeypatch.setenv("SKILL_CONSOLE_EMAIL_FROM", "技能 <skills@example.com>")
        for name, value in runpy.run_module("console.settings.base").items():
            if "EMAIL" in name:
                setattr(settings, name, value)
        return settings

    with pytest.warns(RuntimeWarning, match="found in sys.modules"):
        yield read


@pytest.mark.parametrize(("url", "port"), [("smtp+ssl://127.0.0.1", 465), ("smtp+ssl://127.0.0.1:994", 994)])
def test_implicit_tls_has_its_own_port(configure, url, port):
    assert port == configure(url).EMAIL_PORT


@pytest.mark.skipif(not stack.MAILPIT, reason="needs Mailpit: see .ci/servers")
@pytest.mark.parametrize(
    ("scheme", "demand"), [("smtp+tls", "--smtp-require-starttls"), ("smtp+ssl", "--smtp-require-tls")]
)
def test_an_email_waits_until_the_server_is_trusted_and_then_arrives(
    cast, tls, configure, monkeypatch, scheme, demand
):
    cast.submit(cast.create())
    Change.objects.update(title="礼品包装")
    User.objects.filter(username="approver").update(email="approver@example.com")
    with Mailpit(tls, demand) as mailpit:
        configure(f"{scheme}://skills%40example.com:p%40ss%2F1@127.0.0.1:{mailpit.smtp_port}")
        announce(Event.REVIEW_REQUESTED, Change.objects.get(), cast.editor)
        send.send_due(None)
        delivery = Delivery.objects.get()
        assert (delivery.state, "CERTIFICATE_VERIFY_FAILED" in delivery.error) == ("pending", True)

        monkeypatch.setenv("SSL_CERT_FILE", tls.authority)
        Delivery.objects.update(due_at=Change.objects.get().created_at)
        send.send_due(None)
        [message] = mailpit.messages()
    assert message["Subject"].endswith("礼品包装")
    assert (message["From"]["Name"], message["To"][0]["Address"]) == ("技能", "approver@example.com")
    assert Delivery.objects.get().state == "sent"
