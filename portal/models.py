"""Who may do what in a tenant, and who changed that."""

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

from hub.models import Load, Location, Tenant
from hub.models.locations import Scoped


class Role(models.TextChoices):
    """Each role may do all that those before it may. Compare them with `includes`, never as text."""

    VIEWER = "viewer"
    PUBLISHER = "publisher"
    STEWARD = "steward"
    ADMIN = "admin"

    def includes(self, other: str) -> bool:
        return Role.values.index(self) >= Role.values.index(other)


class Membership(models.Model):
    account = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memberships")
    role = models.TextField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "tenant"], name="one_role_per_tenant")]

    def __str__(self) -> str:
        return f"{self.account} in {self.tenant}"


class Token(Scoped):
    """Opens one location's API. Only a digest of its secret is kept."""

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
    def actor(self) -> str:
        return f"token {self.name}"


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


class Invitation(models.Model):
    """A link that gives a role once. Only a digest of its secret is kept."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="invitations")
    email = models.EmailField()
    role = models.TextField()
    mailed = models.BooleanField(help_text="Only that mailbox got the link, so using it proves the address.")
    digest = models.TextField(unique=True)
    created_by = models.TextField()
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.email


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
