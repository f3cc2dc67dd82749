from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from . import views

urlpatterns = [
    path("sign-in/", views.sign_in, name="sign-in"),
    path("sign-in/again/", views.signed_in_again, name="signed-in-again"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign-out"),
    path("setup/<token>/", views.first_admin, name="setup"),
    path("invitation/<token>/", views.accept_invitation, name="invitation"),
    path("reset/", views.ask_for_reset, name="reset-ask"),
    path("reset/<token>/", views.reset_password, name="reset"),
    path("account/", views.account, name="account"),
    path("account/password/", views.change_password, name="password"),
    path("account/tokens/<int:id>/revoke/", views.revoke_token, name="token-revoke"),
    path("admin/people/invitations/", views.invite_people, name="invitations"),
    path("admin/people/invitations/<int:id>/revoke/", views.revoke_invitation, name="invitation-revoke"),
    path("admin/people/<int:id>/reset-link/", views.make_reset_link, name="reset-link"),
    # Even without sign-on, so that the roles from an earlier provider can be taken away.
    path("admin/people/<int:id>/disconnect/", views.disconnect_sign_on, name="sign-on-disconnect"),
]

if settings.OIDC_ISSUER:
    # allauth's models can be imported only when it is installed.
    from . import sign_on

    urlpatterns += [
        path("sign-on/", sign_on.start, name="sign-on"),
        path("sign-on/callback/", sign_on.callback, name="sign-on-callback"),
        path("admin/people/groups/", views.groups, name="groups"),
        path("admin/people/groups/<int:id>/remove/", views.remove_group, name="group-remove"),
    ]
