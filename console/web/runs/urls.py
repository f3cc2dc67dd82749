from django.urls import path

from . import views

urlpatterns = [
    path("dashboard/<environment>/", views.dashboard, name="dashboard"),
    path("runs/", views.runs, name="runs"),
    path("runs/<uuid:id>/", views.run, name="run"),
]
