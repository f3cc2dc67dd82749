from skills_app.actions.access import invitations, passwords, roles
from tests.support.routes.rows import ADMIN, ANYONE, PEOPLE

PAGES = [
    ("GET", "sign-in/again/", PEOPLE),
    ("POST", "sign-on/", ANYONE),
    ("GET", "sign-on/callback/", ANYONE),
    ("GET POST", "invitation/{invitation_token}/", ANYONE),
    ("GET POST", "reset/", ANYONE),
    ("GET POST", "reset/{reset_token}/", ANYONE),
    ("GET POST", "admin/people/invitations/", ADMIN),
    ("POST", "admin/people/invitations/{invitation}/revoke/", ADMIN),
    ("POST", "admin/people/{person}/reset-link/", ADMIN),
    ("POST", "admin/people/{person}/disconnect/", ADMIN),
    ("GET POST", "admin/people/groups/", ADMIN),
    ("POST", "admin/people/groups/{group_role}/remove/", ADMIN),
]
API = [
    (
        "GET POST",
        "invitations",
        ADMIN,
        {"email": "new@example.com", "name": "", "team": "shop", "role": "viewer", "is_admin": False},
    ),
    ("DELETE", "invitations/{invitation}", ADMIN),
    ("POST", "people/{username}/reset-link", ADMIN),
    ("DELETE", "people/{username}/sign-on", ADMIN),
    ("GET POST", "group-roles", ADMIN, {"group": "buyers", "team": "shop", "role": "viewer"}),
    ("GET DELETE", "group-roles/{group_role}", ADMIN),
]


def scene(cast):
    invitation, token = invitations.invite(cast.admin, email="invited@example.com", team=cast.shop)
    return {
        "invitation": invitation.pk,
        "invitation_token": token,
        "reset_token": passwords.create_reset_link(cast.admin, cast.teammate)[1],
        "group_role": roles.map_group(cast.admin, "sellers", "editor", cast.shop).pk,
    }
