from django.urls import path

from . import cases, views

urlpatterns = [
    path("skills/<uuid:id>/route/", views.probe, name="skill-route"),
    path("skills/<uuid:id>/cases/", cases.cases, name="skill-cases"),
    path("skills/<uuid:id>/cases/change/", cases.change_case, name="skill-case"),
    path("messages/<environment>/", views.traffic, name="messages"),
    path("messages/<environment>/use/", views.use, name="messages-use"),
    path("messages/<environment>/ignore/", views.dismiss, name="messages-dismiss"),
    path("messages/<environment>/restore/", views.restore, name="messages-restore"),
    path("runs/<uuid:id>/mend/", views.mend, name="run-mend"),
]
