"""What batches changed, and what previews would."""

from django.db import models

from hub.models.loads import Batch
from hub.models.locations import Scoped, bookkeeping_key


class Change(Scoped):
    """What one batch did to one record. A create has no row: the record names its batch.

    `before` and `after` are flat objects of the changed columns, with each attribute under its prefixed
    name. A delete keeps the whole record in `before`, where a column's number may be text. A restore has
    only a null there for each attribute that the record gains.
    """

    class Operation(models.TextChoices):
        UPDATE = "update"
        DELETE = "delete"
        RESTORE = "restore"

    pk = models.CompositePrimaryKey("batch_id", "entity", "record_id")
    batch = bookkeeping_key(Batch, related_name="changes")
    entity = models.TextField(db_collation="C")
    record_id = models.BigIntegerField()
    key = models.TextField(db_collation="C", help_text="Before the change.")
    operation = models.TextField(choices=Operation)
    publisher = models.TextField(null=True)
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["record_id"], name="change_of_record"),
            models.Index(
                fields=["key"],
                condition=models.Q(operation="delete") | models.Q(before__has_key="key"),
                name="change_former_key",
            ),
        ]


class PreviewedChange(Scoped):
    """A change of a batch that was rolled back.

    It names records by key, as the ids of new ones were rolled back too.
    """

    pk = models.CompositePrimaryKey("batch_id", "position")
    batch = bookkeeping_key(Batch, related_name="previewed_changes")
    position = models.BigIntegerField()
    entity = models.TextField()
    key = models.TextField(db_collation="C")
    operation = models.TextField()
    publisher = models.TextField(null=True)
    # JSON as text, since it is only ever shown.
    before = models.TextField(null=True)
    after = models.TextField(null=True)


class PreviewedCreates(Scoped):
    """A page of the records that a rolled-back batch created. A row for each would cost more than creating it."""

    PAGE = 1_000

    pk = models.CompositePrimaryKey("batch_id", "position")
    batch = bookkeeping_key(Batch, related_name="previewed_creates")
    position = models.BigIntegerField()
    entity = models.TextField()
    columns = models.TextField(help_text="A JSON object with an array for each field.")
