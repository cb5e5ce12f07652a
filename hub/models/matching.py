"""What matching keeps between batches. It holds ids, hashes and counts, and no readable value."""

from django.db import models

from hub.models.locations import Scoped, bookkeeping_key


class MatchIndex(Scoped):
    """A domain's learned model, and the head of its index of blocking keys."""

    domain = models.TextField()
    signature = models.TextField(help_text="Of all that the keys depend on. Under another, the index is built again.")
    model = models.JSONField(null=True)
    bucket_bits = models.SmallIntegerField()
    built_from = models.BigIntegerField(help_text="How many contributions there were when it was built.")
    added = models.BigIntegerField(default=0, help_text="How many were added or changed since.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "domain"], name="match_index_domain")]


class MatchBucket(Scoped):
    """The packed entries of all blocking keys that start with the same bits. One row for each would be 25 a record."""

    pk = models.CompositePrimaryKey("index", "recent", "number")
    index = bookkeeping_key(MatchIndex, related_name="+")
    recent = models.BooleanField(help_text="Later entries are kept apart, so that a small batch rewrites little.")
    number = models.IntegerField()
    entries = models.BinaryField()


class Answer(Scoped):
    """A steward's word on whether two links describe one thing. It binds them, and the model learns from it."""

    domain = models.TextField(db_collation="C")
    one = bookkeeping_key("hub.Link", related_name="+")
    other = bookkeeping_key("hub.Link", related_name="+", help_text="Its id is the greater of the two.")
    same = models.BooleanField(null=True, help_text="Null if the steward cannot tell.")
    batch = models.BigIntegerField()
    withdrawn_by = models.BigIntegerField(null=True, help_text="The batch that replaced it or took it back.")

    class Meta:
        indexes = [models.Index(fields=["location", "domain", "one", "other"], name="answer_of_pair")]
