"""The context processor that gives templates the side bar's links."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from skills_app.actions import policy
from skills_app.actions.notices.inbox import unread_count
from skills_app.models import Environment, Role, User
from skills_app.queries import changes, escalations


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    icon: str
    is_current: bool
    count: int = 0


def side_bar(request: HttpRequest) -> dict[str, Any]:
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return {}

    def link(label: str, icon: str, url: str, section: str = "", count: int = 0) -> Link:
        return Link(label, url, icon, request.path == url or request.path.startswith(section or url), count)

    # Functions, so that only the templates that show the bar pay for it.
    def main_links() -> list[Link]:
        may_edit = policy.teams(user, Role.EDITOR).exists()
        supervising = (
            [
                link(
                    _("Escalations"),
                    "escalations",
                    reverse("escalations"),
                    count=escalations.waiting(user).count(),
                )
            ]
            if policy.supervised_teams(user).exists()
            else []
        )
        return [
            Link(_("Home"), reverse("home"), "home", request.path == reverse("home")),
            link(_("Skills"), "skills", reverse("catalog")),
            link(_("Guards"), "guards", reverse("guards", args=[Environment.PRODUCTION]), "/guards/"),
            *[link(_("Playground"), "run", reverse("playground"))] * may_edit,
            link(_("Changes"), "changes", reverse("changes"), count=changes.awaiting_review(user).count()),
            *supervising,
            link(_("Releases"), "releases", reverse("releases", args=[Environment.PRODUCTION]), "/releases/"),
            link(_("Messages"), "messages", reverse("messages", args=[Environment.PRODUCTION]), "/messages/"),
            link(
                _("Dashboard"),
                "dashboard",
                reverse("dashboard", args=[Environment.PRODUCTION]),
                "/dashboard/",
            ),
            link(_("Runs"), "runs", reverse("runs")),
            link(_("Notices"), "notices", reverse("notices"), count=unread_count(user)),
        ]

    def admin_links() -> list[Link]:
        labels = {
            "people": _("People"),
            "teams": _("Teams"),
            "agents": _("Agents"),
            "chat": _("Built-in agent"),
            "connections": _("Connections"),
            "environments": _("Environments"),
            "webhooks": _("Webhooks"),
            "audit": _("Audit log"),
            "status": _("Status"),
        }
        return [link(label, name, reverse(name)) for name, label in labels.items()]

    return {"main_links": main_links, "admin_links": admin_links}
