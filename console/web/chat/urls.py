from django.urls import path

from . import views

urlpatterns = [
    path("playground/", views.new_session, name="playground"),
    path("playground/<slug:name>/", views.playground, name="playground-session"),
    path("playground/turns/<uuid:id>/answer/", views.confirm_call, name="playground-answer"),
    path("playground/turns/<uuid:id>/call/", views.call_by_hand, name="playground-call"),
    path("playground/turns/<uuid:id>/keep/", views.keep_as_case, name="playground-keep"),
]
