import pytest
from django.utils import timezone

from skills_app.actions.notices import send
from skills_app.actions.publishing.notify import Event, announce
from skills_app.models import Change, User
from skills_app.models.notices import Delivery


@pytest.fixture
def asked(cast, change, mailbox):
    for name in ("approver", "teammate"):
        User.objects.filter(username=name).update(email=f"{name}@example.com")

    def ask(detail=""):
        announce(Event.REVIEW_REQUESTED, Change.objects.get(), cast.editor, detail)

    return ask


def test_each_person_gets_their_own_email_in_their_own_language(cast, change, mailbox, asked, settings):
    settings.PUBLIC_URL = "https://skills.example.com"
    cast.browser(cast.teammate).post("/notices/settings/", {"wants_email": "on", "language": "zh-hans"})
    Change.objects.update(title="礼品\r\nBcc: other@example.com")
    asked("<b>Soon</b>, please.")
    send.send_due(None)
    subjects = {each["To"]: each["Subject"].strip() for each in mailbox.messages}
    assert subjects == {
        "approver@example.com": f"[Skill Console] Review requested: #{change.pk} 礼品 Bcc: other@example.com",
        "teammate@example.com": f"[Skill Console] 请求审批：#{change.pk} 礼品 Bcc: other@example.com",
    }
    first = mailbox.messages[0]
    assert first.get_content_type() == "text/plain" and "<b>Soon</b>" in first.get_content()
    assert "https://skills.example.com/notices/" in first.get_content()


def test_nobody_gets_email_who_turned_it_off_or_was_deactivated_meanwhile(cast, mailbox, asked):
    cast.api(cast.teammate).send("PUT", "notices/settings", {"wants_email": False})
    asked()
    User.objects.filter(username="approver").update(is_active=False)
    send.send_due(None)
    assert (mailbox.messages, Delivery.objects.get().state) == ([], "failed")


def test_a_busy_server_is_tried_again_and_an_unknown_mailbox_is_not(cast, mailbox, asked):
    mailbox.refusals = ["451 Try later", "550 No such user"]
    asked()
    send.send_due(None)
    Delivery.objects.filter(state="pending").update(due_at=timezone.now())
    send.send_due(None)
    assert [each.state for each in Delivery.objects.order_by("pk")] == ["sent", "failed"]
    assert len(mailbox.messages) == 1
    assert "No such user" in cast.browser(cast.admin).get("/admin/webhooks/emails/").text
