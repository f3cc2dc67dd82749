from django.urls import path

from . import views

urlpatterns = [
    path("skills/<uuid:id>/", views.edit, name="skill"),
    path("skills/<uuid:id>/save/", views.save, name="skill-save"),
    path("skills/<uuid:id>/tips/", views.tips, name="skill-tips"),
    path("skills/<uuid:id>/guard-templates/", views.guard_templates, name="guard-templates"),
    path("runs/<uuid:id>/guard-test/", views.keep_verdict, name="run-guard-test"),
    path("skills/<uuid:id>/proposals/", views.proposals, name="skill-proposals"),
]
