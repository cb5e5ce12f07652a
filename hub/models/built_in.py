"""The four built-in entities. Only a batch writes them, and `hub.schema.entities` describes them.

An empty value is NULL, and so is an empty list. References are guarded by `references.sql`.
"""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from hub.models.loads import Batch
from hub.models.locations import Scoped, bookkeeping_key


class Record(Scoped):
    key = models.TextField(db_collation="C")
    attributes = models.JSONField(db_default={})
    # A create has no row in the history. These two columns say which batch and publisher made the record.
    created_batch = bookkeeping_key(Batch, related_name="+")
    publisher = models.TextField(null=True)
    fingerprint = models.BigIntegerField(null=True, help_text="Of the input row that last wrote it, if one did.")

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["location", "key"], name="%(class)s_key")]

    def __str__(self) -> str:
        return self.key


class Site(Record):
    name = models.TextField(null=True)
    type = models.TextField(null=True)
    street = models.TextField(null=True)
    postal_code = models.TextField(null=True)
    city = models.TextField(null=True)
    country = models.TextField(null=True)
    time_zone = models.TextField(null=True)
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)


class Source(Record):
    site = models.ForeignKey(Site, models.DO_NOTHING, db_constraint=False, related_name="sources")
    name = models.TextField(null=True)
    energy_type = models.TextField(null=True)
    type = models.TextField(null=True)
    usage = models.TextField(null=True)
    unit = models.TextField(null=True)
    serial_number = models.TextField(null=True)
    ean = models.TextField(null=True)
    meter_number = models.TextField(null=True)
    time_zone = models.TextField(null=True)
    description = models.TextField(null=True)
    tags = ArrayField(models.TextField(), null=True)


class Event(Record):
    site = models.ForeignKey(Site, models.DO_NOTHING, db_constraint=False, related_name="events")
    source_ids = ArrayField(models.BigIntegerField(), null=True)
    name = models.TextField(null=True)
    type = models.TextField(null=True)
    start = models.DateTimeField()
    end = models.DateTimeField(null=True)
    description = models.TextField(null=True)

    class Meta(Record.Meta):
        constraints = [
            *Record.Meta.constraints,
            models.CheckConstraint(condition=models.Q(end__gte=models.F("start")), name="event_order"),
        ]


class User(Record):
    """A person in the master data. Never an account."""

    email = models.TextField()
    first_name = models.TextField(null=True)
    last_name = models.TextField(null=True)
    language = models.TextField(null=True)
    phone = models.TextField(null=True)
    role = models.TextField(null=True)
    site_ids = ArrayField(models.BigIntegerField(), null=True)
    source_ids = ArrayField(models.BigIntegerField(), null=True)
