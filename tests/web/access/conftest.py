import email
import email.policy
import re
import socket

import pytest
from aiosmtpd.controller import Controller

from tests.web.access.provider import provider as provider


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Mailbox(list):
    is_refusing = False

    async def handle_DATA(self, server, session, envelope):
        if self.is_refusing:
            return "550 No such mailbox"
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def link(self, index=-1):
        return re.search(r"^http\S+", self[index].get_content(), re.MULTILINE)[0]


@pytest.fixture(scope="module")
def smtp():
    controller = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    controller.start()
    yield controller
    controller.stop()


@pytest.fixture
def mailbox(smtp, settings):
    settings.SENDS_EMAIL, settings.DEFAULT_FROM_EMAIL = True, "console@example.com"
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = smtp.hostname, smtp.port
    smtp.handler.clear()
    smtp.handler.is_refusing = False
    return smtp.handler
