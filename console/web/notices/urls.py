from django.urls import path

from . import views

urlpatterns = [
    path("notices/", views.notices, name="notices"),
    path("notices/read/", views.mark_all_read, name="notices-read"),
    path("notices/settings/", views.notice_settings, name="notice-settings"),
    path("notices/<int:id>/", views.open_notice, name="notice"),
    path("notices/<int:id>/mark/", views.mark_notice, name="notice-mark"),
    path("admin/webhooks/", views.webhook_list, name="webhooks"),
    path("admin/webhooks/emails/", views.emails, name="emails"),
    path("admin/webhooks/new/", views.webhook, name="webhook-new"),
    path("admin/webhooks/<int:id>/", views.webhook, name="webhook"),
    path("admin/webhooks/<int:id>/test/", views.test_webhook, name="webhook-test"),
    path("admin/webhooks/<int:id>/remove/", views.remove_webhook, name="webhook-remove"),
]
