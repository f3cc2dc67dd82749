from django.urls import path

from . import cases, views

urlpatterns = [
    path("skills/<uuid:id>/route/", views.try_message, name="skill-route"),
    path("skills/<uuid:id>/cases/", cases.cases, name="skill-cases"),
    path("skills/<uuid:id>/cases/change/", cases.change_case, name="skill-case"),
    path("skills/<uuid:id>/cases/reword/", cases.reword_case, name="skill-case-reword"),
    path("conversations/<int:id>/keep/", views.keep_conversation, name="conversation-keep"),
    path("messages/<environment>/", views.message_list, name="messages"),
    path("messages/<environment>/use/", views.use_messages, name="messages-use"),
    path("messages/<environment>/ignore/", views.ignore_messages, name="messages-dismiss"),
    path("messages/<environment>/restore/", views.restore_messages, name="messages-restore"),
    path("runs/<uuid:id>/mend/", views.fix_misrouted, name="run-mend"),
]
