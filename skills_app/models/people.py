"""People, teams and roles, personal tokens, and the first admin's setup link."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from .credentials import Credential
from .fields import JsonTextField, key_field


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)


class User(AbstractBaseUser):
    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"

    username = models.CharField(
        _("Username"), max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    name = models.CharField(_("Name"), max_length=150, blank=True)
    email = models.EmailField(_("Email"), blank=True)
    is_admin = models.BooleanField(
        _("Admin"),
        default=False,
        help_text=_("Manages people, connections, agents and environments, and may approve for any team."),
    )
    # Set when only a sign-on group makes the person an admin.
    is_admin_by_group = models.BooleanField(default=False)
    is_active = models.BooleanField(
        _("May sign in"),
        default=True,
        help_text=_("Turning this off ends the person's sessions, tokens and links for good."),
    )
    # Raising it ends every session.
    session_epoch = models.PositiveIntegerField(default=0)

    objects = UserManager()

    # Not stored: the token of the current request, if it may do less than the person.
    limited_by: "PersonalToken | None" = None

    class Meta:
        ordering = ["username"]
        constraints = [models.UniqueConstraint(Lower("username"), name="username_in_any_case")]

    def __str__(self) -> str:
        return self.name or self.username

    def get_session_auth_hash(self) -> str:
        return salted_hmac("session", f"{self.session_epoch}:{self.password}", algorithm="sha256").hexdigest()


class Team(models.Model):
    # Versions name their team by slug, so it never changes.
    slug = key_field(_("Key"))
    name = models.CharField(_("Name"), max_length=100)
    # They answer the team's escalations, and need no role in it.
    supervisors = models.ManyToManyField(
        User, verbose_name=_("Supervisors"), related_name="supervised_teams", blank=True
    )

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    """A person's role in a team. Each role may do all that those before it may."""

    VIEWER = "viewer", _("Viewer")
    EDITOR = "editor", _("Editor")
    APPROVER = "approver", _("Approver")


class Membership(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    # The one that counts: the higher of `hand_role` and `group_role`.
    role = models.CharField(max_length=16, choices=Role)
    group_role = models.CharField(max_length=16, choices=Role, blank=True)
    # Keeps the role given by hand while there is a `group_role`.
    role_beside_groups = models.CharField(max_length=16, choices=Role, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "team"], name="one_role_per_team")]

    @classmethod
    def of(cls, person: User, team: Team) -> "Membership":
        return cls.objects.filter(user=person, team=team).first() or cls(user=person, team=team)

    @property
    def hand_role(self) -> str:
        return self.role_beside_groups if self.group_role else self.role


class PersonalToken(Credential):
    class Access(models.TextChoices):
        """Each may do all that those before it may, and never more than its person."""

        READ = "read", _("Read")
        EDIT = "edit", _("Read and edit drafts")
        SUBMIT = "submit", _("Read, edit and submit")
        ALL = "all", _("All that I may do")

    PREFIX = "scp"

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(_("Name"), max_length=100)
    access = models.CharField(_("What it may do"), max_length=8, choices=Access, default=Access.ALL)
    # Their slugs. With none, it follows the person's teams.
    teams = JsonTextField(_("Teams"), default=list, blank=True)
    expires_at = models.DateTimeField(_("Expires"), null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    def allows(self, access: str) -> bool:
        return self.Access.values.index(self.access) >= self.Access.values.index(access)

    def holder(self) -> User:
        """Returns the person, as the actor of whatever is done with this token."""
        self.user.limited_by = None if self.access == self.Access.ALL else self
        return self.user


class SetupLink(Credential):
    """The one-time link that creates the first admin."""

    PREFIX = "setup"
