"""The little that is kept of an erased record."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now

from hub.models.loads import Batch
from hub.models.locations import Scoped, bookkeeping_key


class ErasedKey(Scoped):
    """Recognises a key when it is sent again, without keeping it. `hub_key_digest` in erasure.sql makes the hash."""

    pk = models.CompositePrimaryKey("location_id", "entity", "digest")
    entity = models.TextField(db_collation="C")
    digest = models.BinaryField()


class Tombstone(Scoped):
    """Tells those who keep a copy of an entity, through `changed_since`, to delete a record."""

    entity = models.TextField(db_collation="C")
    key = models.TextField(db_collation="C", null=True, help_text="Null once it has expired, and for a golden record.")
    golden_id = models.BigIntegerField(null=True)
    link_ids = ArrayField(models.BigIntegerField(), db_default=[], help_text="By which others may have referred to it.")
    batch = bookkeeping_key(Batch, related_name="+", help_text="The batch that announces the erase.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["location", "entity", "batch"], name="tombstone_since")]
