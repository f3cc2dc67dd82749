from django.urls import path

from . import views

urlpatterns = [
    path("admin/chat/", views.chat_settings, name="chat"),
    path("admin/chat/models/new/", views.language_model, name="model-new"),
    path("admin/chat/models/<int:id>/", views.language_model, name="model"),
    path("admin/chat/models/<int:id>/test/", views.test_language_model, name="model-test"),
    path("admin/chat/models/<int:id>/remove/", views.remove_language_model, name="model-remove"),
    path("admin/chat/agents/<int:id>/", views.agent_chat_settings, name="agent-chat"),
    path("admin/people/", views.people, name="people"),
    path("admin/people/new/", views.person, name="person-new"),
    path("admin/people/<int:id>/", views.person, name="person"),
    path("admin/teams/", views.teams, name="teams"),
    path("admin/teams/new/", views.team, name="team-new"),
    path("admin/teams/<int:id>/", views.team, name="team"),
    path("admin/teams/<int:id>/role/", views.set_role, name="team-role"),
    path("admin/teams/<int:id>/supervisors/", views.set_supervisor, name="team-supervisor"),
    path("admin/environments/", views.environments, name="environments"),
    path("admin/environments/new/", views.environment, name="environment-new"),
    path("admin/environments/<int:id>/", views.environment, name="environment"),
    path("admin/connections/", views.connections, name="connections"),
    path("admin/connections/new/", views.connection, name="connection-new"),
    path("admin/connections/<int:id>/", views.connection, name="connection"),
    path("admin/connections/<int:id>/<environment>/", views.connection_value, name="connection-value"),
    path(
        "admin/connections/<int:id>/<environment>/clear/",
        views.clear_connection_value,
        name="connection-clear",
    ),
    path("admin/connections/<int:id>/<environment>/test/", views.test_connection, name="connection-test"),
    path("admin/agents/", views.agents, name="agents"),
    path("admin/agents/new/", views.agent, name="agent-new"),
    path("admin/agents/<int:id>/", views.agent, name="agent"),
    path("admin/agents/<int:id>/keys/", views.issue_key, name="key-issue"),
    path("admin/agents/<int:id>/keys/<int:key>/revoke/", views.revoke_key, name="key-revoke"),
    path("admin/audit/", views.audit_log, name="audit"),
]
