from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import TemplateView
from django.views.i18n import set_language

urlpatterns = [
    path("language/", login_not_required(set_language), name="language"),
    path(
        "api/docs/", login_not_required(TemplateView.as_view(template_name="api_docs.html")), name="api-docs"
    ),
    path("", include("console.web.access.urls")),
    path("", include("console.web.bulk.urls")),
    path("", include("console.web.changes.urls")),
    path("", include("console.web.chat.urls")),
    path("", include("console.web.connect.urls")),
    path("", include("console.web.editor.urls")),
    path("", include("console.web.escalations.urls")),
    path("", include("console.web.guards.urls")),
    path("", include("console.web.home.urls")),
    path("", include("console.web.notices.urls")),
    path("", include("console.web.releases.urls")),
    path("", include("console.web.routing.urls")),
    path("", include("console.web.runs.urls")),
    path("", include("console.web.skills.urls")),
    path("", include("console.web.status.urls")),
    path("", include("console.web.transfer.urls")),
    path("", include("console.web.admin.urls")),
]

if settings.SERVES_DEMO:
    urlpatterns.append(path("", include("console.web.demo.urls")))
