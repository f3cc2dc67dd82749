from django.urls import path

from . import views

urlpatterns = [
    path("notices/", views.notices, name="notices"),
    path("notices/read/", views.read_all, name="notices-read"),
    path("notices/settings/", views.own_settings, name="notice-settings"),
    path("notices/<int:id>/", views.open_notice, name="notice"),
    path("notices/<int:id>/mark/", views.mark, name="notice-mark"),
    path("admin/webhooks/", views.webhooks, name="webhooks"),
    path("admin/webhooks/emails/", views.emails, name="emails"),
    path("admin/webhooks/new/", views.webhook, name="webhook-new"),
    path("admin/webhooks/<int:id>/", views.webhook, name="webhook"),
    path("admin/webhooks/<int:id>/test/", views.probe, name="webhook-test"),
    path("admin/webhooks/<int:id>/remove/", views.remove, name="webhook-remove"),
]
