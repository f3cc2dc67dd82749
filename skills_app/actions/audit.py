"""The audit log's actions with their labels, and the writing of an entry."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from skills_app.models import AuditEntry, User

ACTIONS = {
    "skill.create": _("Created a skill"),
    "skill.save": _("Edited a draft"),
    "skill.import": _("Imported a skill"),
    "skill.restore": _("Restored a version to the draft"),
    "skill.discard": _("Discarded a draft"),
    "skill.merge": _("Merged the live version into the draft"),
    "skill.duplicate": _("Duplicated a skill"),
    "skill.remove": _("Removed a skill"),
    "skill.bring_back": _("Brought a skill back"),
    "skill.try": _("Tried a draft"),
    "skill.switch_off": _("Switched a skill off"),
    "skill.switch_on": _("Switched a skill on"),
    "change.submit": _("Submitted a change"),
    "change.comment": _("Commented on a change"),
    "change.approve": _("Approved a change"),
    "change.request_changes": _("Requested changes"),
    "change.withdraw": _("Withdrew a change"),
    "change.supersede": _("Replaced a change with a newer one"),
    "change.recheck": _("Ran the checks again"),
    "change.override": _("Overrode failing test cases"),
    "change.publish": _("Published a change"),
    "change.revert": _("Undid a change"),
    "change.schedule": _("Set a time for publishing"),
    "change.end": _("Their change ended at its set time"),
    "canary.start": _("Started a trial"),
    "canary.audience": _("Changed who is in a trial"),
    "canary.abort": _("Stopped a trial"),
    "canary.self_abort": _("Their trial stopped by itself"),
    "skill.quick_fix": _("Started a quick fix"),
    "skill.drop_quick_fix": _("Discarded a quick fix"),
    "environment.save": _("Saved an environment"),
    "environment.roll_back": _("Returned to an earlier release"),
    "message.handled": _("Took unmatched messages off the list"),
    "message.restored": _("Put unmatched messages back on the list"),
    "person.save": _("Saved a person"),
    "person.password": _("Changed their password"),
    "person.invite": _("Invited a person"),
    "person.reset_link": _("Made a link for setting a password"),
    "person.sign_on": _("Took roles from single sign-on"),
    "group.map": _("Set the role of a sign-on group"),
    "encryption.rotate": _("Encrypted the secrets under a new key"),
    "webhook.save": _("Saved a webhook"),
    "webhook.remove": _("Removed a webhook"),
    "webhook.test": _("Tested a webhook"),
    "team.save": _("Saved a team"),
    "team.role": _("Set a role"),
    "team.supervisors": _("Set a team's supervisors"),
    "escalation.allow": _("Allowed an escalated call"),
    "escalation.deny": _("Denied an escalated call"),
    "connection.save": _("Saved a connection"),
    "connection.value": _("Set a connection's address"),
    "connection.test": _("Tested a connection"),
    "model.save": _("Saved a language model"),
    "model.remove": _("Removed a language model"),
    "model.test": _("Tested a language model"),
    "agent.chat": _("Set how an agent chats"),
    "playground.send": _("Sent a message in the playground"),
    "agent.save": _("Saved an agent"),
    "key.issue": _("Created an agent key"),
    "key.revoke": _("Revoked an agent key"),
    "token.issue": _("Created a personal token"),
    "token.revoke": _("Revoked a personal token"),
    "demo.install": _("Installed the demo"),
    "demo.sample": _("Added to the demo's sample week"),
}


def record(actor: User, action: str, subject: object, **details: Any) -> None:
    if action not in ACTIONS:
        raise LookupError(action)
    AuditEntry.objects.create(actor=actor, action=action, subject=str(subject)[:300], details=details)
