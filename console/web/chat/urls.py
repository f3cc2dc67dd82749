from django.urls import path

from . import views

urlpatterns = [
    path("playground/", views.start, name="playground"),
    path("playground/<slug:name>/", views.session, name="playground-session"),
    path("playground/turns/<uuid:id>/answer/", views.answer, name="playground-answer"),
    path("playground/turns/<uuid:id>/keep/", views.keep, name="playground-keep"),
]
