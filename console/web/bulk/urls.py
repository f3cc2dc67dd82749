from django.urls import path

from . import views

urlpatterns = [
    path("skills/bulk/<slug:name>/", views.bulk_action, name="bulk"),
    path("skills/replace/", views.find_and_replace, name="replace"),
]
