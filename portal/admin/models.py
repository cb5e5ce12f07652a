"""What only the pages keep."""

from django.db import models
from django.db.models.functions import Now

from hub.models import Tenant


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
