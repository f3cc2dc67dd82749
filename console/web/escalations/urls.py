from django.urls import path

from . import views

urlpatterns = [
    path("escalations/", views.inbox, name="escalations"),
    path("escalations/<uuid:id>/", views.escalation, name="escalation"),
]
