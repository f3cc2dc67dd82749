from django.urls import path

from . import documents, try_out, views

urlpatterns = [
    path("skills/", views.catalog, name="catalog"),
    path("skills/new/", views.new_skill, name="skill-new"),
    path("skills/propose-name/", views.propose_name, name="skill-propose-name"),
    path("skills/<uuid:id>/try/", try_out.try_it, name="skill-try"),
    path("skills/<uuid:id>/try/<uuid:run>/", try_out.try_result, name="skill-try-result"),
    path("skills/<uuid:id>/document/", documents.edit_document, name="skill-document"),
    path("skills/<uuid:id>/ask/", documents.ask, name="skill-ask"),
    path("skills/<uuid:id>/ask/<uuid:run>/", documents.answer, name="skill-answer"),
    path("skills/<uuid:id>/keep-passage/", documents.keep_passage, name="skill-keep-passage"),
    path("skills/<uuid:id>/history/", views.history, name="skill-history"),
    path("skills/<uuid:id>/history/<int:number>/restore/", views.restore, name="skill-restore"),
    path("skills/<uuid:id>/discard/", views.discard, name="skill-discard"),
    path("skills/<uuid:id>/quick-fix/", views.start_quick_fix, name="quick-fix"),
    path("skills/<uuid:id>/quick-fix/discard/", views.discard_quick_fix, name="quick-fix-drop"),
    path("skills/<uuid:id>/duplicate/", views.duplicate, name="skill-duplicate"),
    path("skills/<uuid:id>/remove/", views.remove_skill, name="skill-remove"),
    path("skills/<uuid:id>/bring-back/", views.bring_back, name="skill-bring-back"),
]
