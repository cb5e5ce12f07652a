"""Who may do what in a tenant, and who changed that."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from hub.models import Load, Location, Tenant
from hub.models.locations import Scoped


@dataclass(frozen=True)
class Limit:
    """The entities that a role is limited to. With both lists empty, it holds for all."""

    entities: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()

    @classmethod
    def of(cls, entities: Iterable[str], read_only: Iterable[str]) -> "Limit":
        """An entity that is in both is only read."""
        read = set(read_only)
        return cls(tuple(sorted(set(entities) - read)), tuple(sorted(read)))

    def __bool__(self) -> bool:
        return bool(self.entities or self.read_only)

    def __str__(self) -> str:
        return ", ".join([*self.entities, *(f"{name} (read only)" for name in self.read_only)]) or "all entities"

    @property
    def columns(self) -> dict[str, list[str]]:
        return {"entities": list(self.entities), "read_only": list(self.read_only)}


UNLIMITED = Limit()


class Role(models.TextChoices):
    """Each role may do all that those before it may. Compare them with `includes`, never as text."""

    VIEWER = "viewer"
    PUBLISHER = "publisher"
    STEWARD = "steward"
    ADMIN = "admin"

    def includes(self, other: str) -> bool:
        roles = list[str](Role)
        return roles.index(self) >= roles.index(other)


class Limited(models.Model):
    """A role that may hold for some entities only."""

    entities = ArrayField(models.TextField(), db_default=[], help_text="Those that its role holds for.")
    read_only = ArrayField(models.TextField(), db_default=[], help_text="Those that it may only read.")

    class Meta:
        abstract = True

    @property
    def limit(self) -> Limit:
        return Limit(tuple(self.entities), tuple(self.read_only))


class Membership(Limited):
    """A role in every location of a tenant, or in one. In that location it takes the place of the tenant's."""

    account = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memberships")
    location = models.ForeignKey(Location, models.CASCADE, null=True, related_name="+")
    role = models.TextField(choices=Role)
    invited_as = models.TextField(db_default="", help_text="The address whose invitation gave the role.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["account", "tenant"], condition=models.Q(location=None), name="one_role_per_tenant"
            ),
            models.UniqueConstraint(fields=["account", "location"], name="one_role_per_location"),
        ]

    def __str__(self) -> str:
        return f"{self.account} in {self.place}"

    @property
    def place(self) -> Tenant | Location:
        return self.location or self.tenant


class Token(Scoped, Limited):
    """Opens one location's API. Only a digest of its secret is kept."""

    ACTOR_PREFIX = "token "

    location = models.ForeignKey(Location, models.CASCADE, related_name="+")
    name = models.TextField()
    role = models.TextField(choices=Role)
    publisher = models.TextField(blank=True, db_default="", help_text="If set, it sends and reads as this one only.")
    digest = models.TextField(unique=True, editable=False)
    created_by = models.TextField(editable=False)
    created_at = models.DateTimeField(db_default=Now(), editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["location", "name"], condition=models.Q(revoked_at=None), name="token_name")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return bool(self.expires_at and self.expires_at <= timezone.now())

    @property
    def actor(self) -> str:
        return self.ACTOR_PREFIX + self.name


class SharedSecret(models.Model):
    """One row: the generated SECRET_KEY of processes that share an outside database, and perhaps no disk."""

    value = models.TextField()


class AuditEntry(models.Model):
    """A change that is no batch: to accounts, tokens, configuration or maintenance."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="audit_entries")
    actor = models.TextField()
    text = models.TextField()
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return self.text


class Invitation(Limited):
    """A link that gives a role once. Only a digest of its secret is kept."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="invitations")
    location = models.ForeignKey(Location, models.CASCADE, null=True, related_name="+")
    email = models.EmailField()
    role = models.TextField()
    mailed = models.BooleanField(help_text="Only that mailbox got the link, so using it proves the address.")
    digest = models.TextField(unique=True)
    created_by = models.TextField()
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.email

    @property
    def place(self) -> Tenant | Location:
        return self.location or self.tenant


class Notice(models.Model):
    """Something that stewards have been told of, so that they are not told again."""

    subject = models.TextField(primary_key=True)
    sent_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.subject


class SentForm(models.Model):
    """A form that a browser has sent, with its encrypted answer. See `portal.admin.sent_forms`."""

    digest = models.TextField(primary_key=True)
    browser = models.TextField(db_index=True, help_text="A digest of its cookies.")
    answer = models.BinaryField(null=True, help_text="Null while the form is being acted on.")
    can_be_reloaded = models.BooleanField(null=True)
    sent_at = models.DateTimeField(db_default=Now(), db_index=True)

    def __str__(self) -> str:
        return self.digest


class SavedMapping(Scoped):
    """Who saved a mapping from the upload page, and for which headers. The mapping itself is in the configuration."""

    name = models.TextField()
    author = models.TextField()
    may_replace = models.BooleanField(help_text="Whether the author may replace anyone's mapping of that name.")
    tables = models.JSONField(help_text="The mapping as it was saved.")
    headers = models.JSONField(help_text="Of each sheet that it was made for: folded and sorted.")
    waits_for = models.OneToOneField(
        Load, models.CASCADE, null=True, related_name="+", help_text="It is saved when this load is applied."
    )

    def __str__(self) -> str:
        return self.name
