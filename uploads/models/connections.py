"""What Assay keeps about other systems: secrets, host keys, what it has to tell them, and their files."""

import uuid

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from hub.models import Batch
from hub.models.locations import Scoped, bookkeeping_key
from uploads.models.claims import Retried


class Secret(Scoped):
    name = models.TextField(help_text="The path of its table in the configuration.")
    sealed = models.TextField(help_text="Encrypted.")
    former = models.TextField(db_default="", help_text="The signing secret that it replaced, encrypted.")
    set_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "name"], name="secret_name")]


class KnownHost(Scoped):
    """The key that an SFTP server showed first, for a connection that states none."""

    address = models.TextField(help_text="HOST:PORT")
    fingerprint = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "address"], name="known_host")]


class Endpoint(Retried):
    """A webhook or a pushed channel, named as its secret is. `uploads.push.endpoints.sync` keeps it in step."""

    url = models.TextField()
    domain = models.TextField(db_collation="C", db_default="", help_text="With `publisher`, the channel, if any.")
    publisher = models.TextField(db_collation="C", db_default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "name"], name="endpoint_name")]

    @property
    def title(self) -> str:
        return f"Channel {self.domain} of {self.publisher}" if self.domain else f"Webhook {self.name.partition('.')[2]}"


class Delivery(Scoped):
    """One message for an endpoint. It holds no key or value of a record: those are read when it is sent."""

    endpoint = models.ForeignKey(Endpoint, models.CASCADE, related_name="deliveries", db_index=False)
    message_id = models.UUIDField(default=uuid.uuid4, help_text="Unlike the row's id, a restore never repeats it.")
    type = models.TextField()
    batch = bookkeeping_key(Batch, null=True, related_name="+")
    about = models.JSONField(default=dict, help_text="The entity, the feed or the ids of the requests.")
    cursor = models.TextField(db_default="", help_text="Where its next page of changes begins.")
    created_at = models.DateTimeField(db_default=Now())
    attempts = models.IntegerField(db_default=0)
    error = models.TextField(db_default="", help_text="Of its last attempt.")
    ended_at = models.DateTimeField(null=True, help_text="None while it waits. Only a test call ends with an error.")

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["endpoint", "id"], name="delivery_list"),
            models.Index(fields=["endpoint", "id"], condition=Q(ended_at=None), name="delivery_waiting"),
        ]


class ExportState(Retried):
    """A scheduled export. `uploads.exports.sync` keeps it in step."""

    schedule = models.TextField(db_default="", help_text="The cron schedule and time zone that `due_at` follows.")
    target = models.TextField(db_default="", help_text="What its last file held, and where it went.")
    up_to = models.BigIntegerField(null=True, help_text="The last batch whose changes that file had.")
    path = models.TextField(db_default="")
    size = models.BigIntegerField(null=True)
    written_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "name"], name="export_name")]
