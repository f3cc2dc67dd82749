from django.urls import path

from . import views

urlpatterns = [
    path("dashboard/<environment>/", views.dashboard, name="dashboard"),
    path("dashboard/<environment>/mend/<uuid:id>/<kind>/", views.mend, name="mend"),
    path("runs/", views.run_list, name="runs"),
    path("runs/<uuid:id>/", views.run_page, name="run"),
    path("runs/<uuid:id>/files/<uuid:file>/", views.run_file, name="run-file"),
]
