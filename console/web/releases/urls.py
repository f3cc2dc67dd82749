from django.urls import path

from . import views

urlpatterns = [
    path("skills/<uuid:id>/live/", views.skill_status, name="skill-live"),
    path("skills/<uuid:id>/live/<environment>/off/", views.switch_off, name="skill-switch-off"),
    path("skills/<uuid:id>/live/<environment>/on/", views.switch_on, name="skill-switch-on"),
    path("changes/<int:id>/undo/", views.revert, name="change-revert"),
    path("releases/<environment>/", views.releases, name="releases"),
    path("releases/<environment>/<int:number>/return/", views.roll_back, name="roll-back"),
]
