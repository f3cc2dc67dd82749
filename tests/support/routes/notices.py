from skills_app.actions.admin import webhooks
from skills_app.actions.publishing import notify
from skills_app.models import Change, ConnectionValue, notices
from skills_app.models.notices import Notice, Webhook
from tests.support.routes.rows import ADMIN, PEOPLE, TEAM

_WEBHOOK = {
    "name": "Tickets",
    "format": "json",
    "url": "http://127.0.0.1:9/hook",
    "secret": "a secret of 24 characters",
    "events": ["published"],
    "teams": ["shop"],
    "environments": ["production"],
    "language": "en",
}
PAGES = [
    ("GET", "notices/", PEOPLE),
    ("POST", "notices/read/", PEOPLE),
    ("GET POST", "notices/settings/", PEOPLE),
    ("GET", "notices/{notice}/", TEAM),
    ("POST", "notices/{notice}/mark/", PEOPLE),
    ("GET", "admin/webhooks/", ADMIN),
    ("GET", "admin/webhooks/emails/", ADMIN),
    ("GET POST", "admin/webhooks/new/", ADMIN),
    ("GET POST", "admin/webhooks/{webhook}/", ADMIN),
    ("POST", "admin/webhooks/{webhook}/test/", ADMIN),
    ("POST", "admin/webhooks/{webhook}/remove/", ADMIN),
]
API = [
    ("GET", "notices", PEOPLE),
    ("POST", "notices/read", PEOPLE, {"notices": [1], "is_read": True}),
    ("GET PUT", "notices/settings", PEOPLE, {"wants_email": False, "language": "zh-hans"}),
    ("GET", "emails", ADMIN),
    ("GET POST", "webhooks", ADMIN, _WEBHOOK),
    ("GET PUT DELETE", "webhooks/{webhook}", ADMIN, _WEBHOOK),
    ("POST", "webhooks/{webhook}/test", ADMIN),
    ("GET", "webhooks/{webhook}/deliveries", ADMIN),
]


def scene(cast):
    # The scene's own service takes the test message.
    url = ConnectionValue.objects.first().base_url
    webhook, _secret = webhooks.save_webhook(cast.admin, Webhook(), name="Chat", url=url)
    notify.announce(notices.Event.PUBLISHED, Change.objects.filter(state="published").first(), None)
    return {"webhook": webhook.pk, "notice": Notice.objects.latest("pk").pk}
