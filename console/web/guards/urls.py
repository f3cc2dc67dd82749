from django.urls import path

from . import views

urlpatterns = [
    path("guards/<environment>/", views.team_rules, name="guards"),
    path("guards/<environment>/<team>/", views.team_rules, name="guards"),
]
