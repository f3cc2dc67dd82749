"""Saving and testing language models, and saving an agent's chat settings."""

import time
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from skills_app.actions import audit, policy
from skills_app.actions.errors import invalid
from skills_app.actions.locking import locked
from skills_app.actions.revisions import lock_if_saved, save_fields
from skills_app.models import Agent, ChatSetup, LanguageModel, User, encryption
from skills_app.runtime.chat.language_model import ModelError
from skills_app.runtime.model_services import ServiceAddress

from .connections import Probe

_TEST_SECONDS = 30
_TEST_MESSAGE = {"role": "user", "content": "Call the tool `ping` now."}
_TEST_TOOL = {
    "type": "function",
    "function": {
        "name": "ping",
        "description": "Tests the line.",
        "parameters": {"type": "object", "properties": {}},
    },
}


@transaction.atomic
def save_model(actor: User, row: LanguageModel, *, key: str = "", **values: Any) -> LanguageModel:
    """Saves a language model. An empty key keeps the stored one, which is never shown again."""
    policy.require_admin(actor)
    row = lock_if_saved(row)
    try:
        values["base_url"] = str(ServiceAddress.parse(values.get("base_url", row.base_url)))
    except ValueError:
        message = _(
            "Give an address such as https://example.com/v1, with no password, and no query but api-version."
        )
        raise invalid("base_url", message) from None
    if not (key.isascii() and key.isprintable()):
        raise invalid("key", _("A secret sent in a header must be one line of ASCII text."))
    if not isinstance(values.get("extra", {}), dict):
        raise invalid("extra", _("This must be an object."))
    if key:
        row.key_name, row.ciphertext = encryption.encrypt(key)
    changed = save_fields(row, values, permanent=["name"])
    audit.record(actor, "model.save", row.name, key_set=bool(key), **changed)
    return row


@transaction.atomic
def remove_model(actor: User, row: LanguageModel) -> None:
    policy.require_admin(actor)
    audit.record(actor, "model.remove", row.name)
    row.delete()


def probe(actor: User, row: LanguageModel) -> Probe:
    """Asks for a tool call, since a server may chat well and still be unable to make one."""
    policy.require_admin(actor)
    audit.record(actor, "model.test", row.name)
    started = time.monotonic()
    try:
        completion = row.client().complete([_TEST_MESSAGE], [_TEST_TOOL], _TEST_SECONDS)
    except encryption.KeyUnavailable as error:
        return Probe(False, str(error))
    except ModelError as error:
        return Probe(False, error.text(_))
    if not completion.calls:
        text = _(
            "The model answered, but called no tool. vLLM needs --enable-auto-tool-choice and "
            "--tool-call-parser, and llama.cpp needs --jinja."
        )
        return Probe(False, text)
    return Probe(
        True,
        _("The model called a tool, in %(time)s ms.") % {"time": round(1000 * (time.monotonic() - started))},
    )


@transaction.atomic
def save_setup(actor: User, agent: Agent, **values: Any) -> ChatSetup:
    policy.require_admin(actor)
    setup = ChatSetup.of(locked(agent).pk)
    audit.record(actor, "agent.chat", agent.name, **save_fields(setup, values))
    return setup
