"""Invitations, reset links, single sign-on identities and group roles, and counts of attempts."""

from datetime import timedelta
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from .credentials import Credential
from .fields import JsonTextField
from .people import Role, Team, User


class Link(Credential):
    """A link that works once. Using it revokes it."""

    expires_at = models.DateTimeField()
    # Empty when people ask for their own.
    made_by = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")

    class Meta:
        abstract = True

    @classmethod
    def pending(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(revoked_at=None, expires_at__gt=timezone.now())

    def open_for(self, lifetime: timedelta) -> str:
        self.expires_at = timezone.now() + lifetime
        return self.generate()


class Invitation(Link):
    PREFIX = "invite"

    made_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(_("Name"), max_length=150, blank=True)
    email = models.EmailField(_("Email"), blank=True)
    team = models.ForeignKey(Team, models.CASCADE, null=True, blank=True, related_name="+")
    role = models.CharField(max_length=16, choices=Role, default=Role.EDITOR)
    is_admin = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.email or self.name


class ResetLink(Link):
    PREFIX = "reset"

    user = models.ForeignKey(User, models.CASCADE, related_name="+")


class Identity(models.Model):
    """Who a person is at the sign-on provider."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    # As of the last sign-on.
    groups = JsonTextField(default=list, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_person_per_subject")]


class GroupRole(models.Model):
    """What a group at the provider gives its members: a role in a team or, without a team, being an admin."""

    ADMIN = "admin"

    group = models.CharField(
        _("Group"),
        max_length=255,
        help_text=_("Exactly as the provider sends it. Groups seen at earlier sign-ons are offered."),
    )
    team = models.ForeignKey(
        Team, models.CASCADE, verbose_name=_("Team"), null=True, blank=True, related_name="+"
    )
    role = models.CharField(_("Role"), max_length=16, choices=[*Role.choices, (ADMIN, _("Admin"))])

    class Meta:
        ordering = ["group", "id"]
        constraints = [
            models.UniqueConstraint(fields=["group", "team"], name="one_role_per_group_and_team"),
            models.UniqueConstraint(
                fields=["group"], condition=models.Q(team=None), name="one_admin_row_per_group"
            ),
        ]

    @classmethod
    def of(cls, group: str, team: Team | None) -> "GroupRole":
        return cls.objects.filter(group=group, team=team).first() or cls(group=group, team=team)


class Attempts(models.Model):
    # A hash, since people type their password in place of their username.
    id = models.CharField(primary_key=True, max_length=64)
    count = models.PositiveIntegerField(default=0)
    until = models.DateTimeField(db_index=True)
    last_at = models.DateTimeField(auto_now=True)
