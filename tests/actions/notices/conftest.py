import email
import email.policy
import socket

import pytest
from aiosmtpd.controller import Controller

from skills_app.actions.admin import webhooks
from skills_app.models.notices import Webhook


class Mailbox:
    """A real SMTP server's handler."""

    def __init__(self):
        self.messages, self.refusals = [], []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusals.pop(0) if self.refusals else "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mailbox(settings):
    box = Mailbox()
    controller = Controller(box, hostname="127.0.0.1", port=box.port, server_hostname="localhost")
    controller.start()
    settings.SENDS_EMAIL, settings.DEFAULT_FROM_EMAIL = True, "skills@example.com"
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", box.port
    yield box
    controller.stop()


@pytest.fixture
def change(cast):
    return cast.submit(cast.create())


@pytest.fixture
def hook(cast, upstream):
    def make(format="json", path="/hook", **values):
        values = {"name": f"{format} {path}", "format": format, "url": upstream.url + path, **values}
        return webhooks.save_webhook(cast.admin, Webhook(), **values)[0]

    return make
