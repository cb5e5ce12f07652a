"""What ties a mastered entity's records to their golden records, and other records to those."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import BrinIndex
from django.db import models
from django.db.models import Q

from hub.models.locations import Scoped


class MasteredKey(Scoped):
    """Gives a golden record of a mastered entity its key, which is that of its row in the entity's table."""

    golden_id = models.BigIntegerField(primary_key=True)
    domain = models.TextField(db_collation="C")
    key = models.TextField(db_collation="C")
    is_held = models.BooleanField(
        db_default=True, help_text="While the record exists, or the one that it was merged into. Else the key is free."
    )
    link_id = models.BigIntegerField(help_text="The link that the key came from.")
    deleted_id = models.BigIntegerField(null=True, help_text="Once the record is deleted: the id to restore it under.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["location", "domain", "key"], condition=Q(is_held=True), name="held_key")
        ]


class Naming(Scoped):
    """Which links or golden records a plain record named, when it referred to a mastered one.

    If the utility's meter named its site as 700377, the meter follows the utility's link when that site is split. The
    row of the latest batch is in force. Without any, the reference was sent in the records' own keys.
    """

    pk = models.CompositePrimaryKey("record_id", "entity", "field", "batch_id")
    entity = models.TextField(db_collation="C")
    record_id = models.BigIntegerField()
    field = models.TextField(db_collation="C")
    batch_id = models.BigIntegerField()
    link_ids = ArrayField(models.BigIntegerField(), null=True, help_text="Named by a publisher's key.")
    golden_ids = ArrayField(models.BigIntegerField(), null=True, help_text="Named by a record's own key.")

    class Meta:
        indexes = [BrinIndex(fields=["batch_id"], name="naming_of_batch")]


class WaitingRow(Scoped):
    """An input row of a plain entity that names a contribution in quarantine. It is kept after that, for an undo."""

    entity = models.TextField(db_collation="C")
    key = models.TextField(db_collation="C")
    cells = models.JSONField(help_text="The row, by the columns of its input table.")
    link_ids = ArrayField(models.BigIntegerField(), help_text="What it waits for.")
    since = models.BigIntegerField(help_text="The batch that made it wait.")
    until = models.BigIntegerField(null=True, help_text="The batch that loaded or replaced it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["location", "entity", "key"], condition=Q(until=None), name="waiting_key")
        ]
        indexes = [models.Index(fields=["until"], condition=Q(until__isnull=False), name="waited_until")]
