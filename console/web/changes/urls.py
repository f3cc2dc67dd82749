from django.urls import path

from . import trials, views

urlpatterns = [
    path("changes/", views.change_list, name="changes"),
    path("changes/new/", views.submit_change, name="change-new"),
    path("changes/<int:id>/", views.change_page, name="change"),
    path("changes/<int:id>/status/", views.change_status, name="change-status"),
    path("changes/<int:id>/comment/", views.add_comment, name="change-comment"),
    path("changes/<int:id>/approve/", views.approve, name="change-approve"),
    path("changes/<int:id>/request-changes/", views.request_changes, name="change-request-changes"),
    path("changes/<int:id>/withdraw/", views.withdraw, name="change-withdraw"),
    path("changes/<int:id>/recheck/", views.recheck, name="change-recheck"),
    path("changes/<int:id>/override/", views.override, name="change-override"),
    path("changes/<int:id>/publish/", views.publish_change, name="change-publish"),
    path("changes/<int:id>/schedule/", trials.schedule, name="change-schedule"),
    path("changes/<int:id>/canary/", trials.choose_audience, name="trial"),
    path("changes/<int:id>/canary/figures/", trials.figures, name="trial-figures"),
    path("changes/<int:id>/canary/abort/", trials.abort, name="trial-abort"),
    path("changes/<int:id>/promote/<environment>/", views.promote, name="change-promote"),
    path("changes/<int:id>/merge/<uuid:skill>/", views.merge_live, name="change-merge"),
]
