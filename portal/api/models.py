"""What a repeated call is answered with."""

from django.db import models
from django.db.models.functions import Now

from hub.models import Batch
from hub.models.locations import Scoped, bookkeeping_key


class StoredAnswer(Scoped):
    """The first answer to a POST with an Idempotency-Key.

    It holds no value of any record, so erasing one has nothing to remove here: the request is kept as a hash,
    and the report of a batch that has ended, which may quote values, is read again from the batch.
    """

    key = models.BinaryField(primary_key=True, help_text="A hash of the token and the header.")
    request = models.BinaryField(help_text="A hash of the path and the body.")
    status = models.SmallIntegerField(db_default=0)
    body = models.TextField(null=True, help_text="JSON.")
    batch = bookkeeping_key(Batch, null=True, related_name="+")
    created_at = models.DateTimeField(db_default=Now(), db_index=True)
