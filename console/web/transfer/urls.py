from django.urls import path

from . import forms, views

urlpatterns = [
    path("skills/import/", views.import_page, {"form_class": forms.FileForm}, name="import"),
    path("skills/import/text/", views.import_page, {"form_class": forms.TextForm}, name="import-text"),
    path("skills/import/sheet/", views.import_page, {"form_class": forms.SheetForm}, name="import-sheet"),
    path("skills/import/curl/", views.import_page, {"form_class": forms.CurlForm}, name="import-curl"),
    path("skills/import/mcp/", views.import_page, {"form_class": forms.McpForm}, name="import-mcp"),
    path("skills/import/<uuid:id>/", views.import_job, name="import-job"),
    path("skills/import/template/", views.sheet_template, name="import-template"),
    path("skills/export/", views.export_page, name="export"),
]
