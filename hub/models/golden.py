"""What publishers say, how it is linked, the golden records that result, and what each publisher is told.

Values are JSON objects of canonical text, which leave out empty fields. There a reference is a golden id.
"""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q

from hub.models.built_in import Record
from hub.models.locations import Scoped, bookkeeping_key


class Contribution(Record):
    """What one publisher sent about one thing, in `attributes`."""

    domain = models.TextField(db_collation="C")
    publisher = models.TextField(db_collation="C")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["location", "domain", "publisher", "key"], name="contribution_key")
        ]


class GoldenRecord(Scoped):
    domain = models.TextField(db_collation="C")
    first_batch = models.BigIntegerField()
    values = models.JSONField(db_default={})
    ended = models.BooleanField(db_default=False, help_text="Deleted, undone, merged away, or with no link left.")
    # For either of these, the publishers that still have it are asked to delete it.
    deleted = models.BooleanField(db_default=False, help_text="By a publisher that deletes for all.")
    undone = models.BooleanField(db_default=False, help_text="An undo left nothing but copies that the hub asked for.")
    merged_into = models.BigIntegerField(null=True, help_text="Always a record that is not itself merged away.")
    overrides = models.JSONField(null=True, help_text="A steward's values; null empties a field.")
    expired_until = models.BigIntegerField(null=True, help_text="Exports before this batch showed values that expired.")

    class Meta:
        indexes = [
            models.Index(fields=["location", "domain", "id"], condition=Q(ended=False), name="golden_list"),
            models.Index(fields=["merged_into"], condition=Q(merged_into__isnull=False), name="golden_merged"),
            models.Index(fields=["location", "domain"], condition=Q(overrides__isnull=False), name="golden_overridden"),
        ]

    def __str__(self) -> str:
        return f"Golden record {self.pk}"


class Link(Scoped):
    """A publisher's record as certified: its cleaned values, and its golden record or why it has none.

    It can exist without a contribution: when an ack has brought the key first, and after the contribution is deleted.
    """

    class State(models.TextChoices):
        LIVE = "live"
        DELETED = "deleted", "Deleted by its publisher, which wants no create for that golden record"
        WITHDRAWN = "withdrawn", "Undone, or deleted on request"

    REJECTED = "rejected"
    """The cause of what a steward turned down, which is no longer in quarantine."""

    domain = models.TextField(db_collation="C")
    publisher = models.TextField(db_collation="C")
    key = models.TextField(db_collation="C")
    contribution = bookkeeping_key(Contribution, null=True, related_name="+")
    first_batch = models.BigIntegerField()
    state = models.TextField(choices=State, db_default=State.LIVE)

    golden = bookkeeping_key(GoldenRecord, null=True, related_name="links")
    reason = models.JSONField(null=True, help_text="Why it is linked there; null if it started the golden record.")
    requested = models.BooleanField(db_default=False, help_text="The publisher made the record for a create request.")
    pinned = models.BooleanField(db_default=False, help_text="By a split: its key always comes back to this record.")

    values = models.JSONField(db_default={}, help_text="Cleaned; while a change is in quarantine, those before it.")
    unsure = models.JSONField(null=True, help_text="Malformed values as sent, and '' for each default.")
    claims = models.JSONField(
        null=True,
        help_text="Per field [batch, value]: the publisher's last own change, which an echo is not. "
        "Null while these are its values and its first batch.",
    )

    cause = models.TextField(null=True)
    message = models.TextField(null=True)
    candidates = models.JSONField(null=True, help_text="Why each candidate might match, best first.")
    candidate_ids = ArrayField(models.BigIntegerField(), null=True, help_text="Their golden records.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["contribution"], name="one_link_a_contribution")]
        indexes = [
            models.Index(fields=["golden"], name="link_of_golden"),
            models.Index(fields=["location", "domain", "key"], name="link_key"),
            models.Index(
                fields=["location", "domain", "id"], condition=Q(cause__isnull=False, state="live"), name="link_waiting"
            ),
            GinIndex(
                fields=["candidate_ids"],
                condition=Q(candidate_ids__isnull=False),
                fastupdate=False,
                name="link_candidates",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.publisher} {self.key}"


class Reference(Scoped):
    """A key that a link's contribution names, so that it is certified again when that key comes, moves or goes."""

    pk = models.CompositePrimaryKey("link_id", "target", "key")
    link = bookkeeping_key(Link, related_name="+")
    target = models.TextField(db_collation="C")
    key = models.TextField(db_collation="C")
    domain = models.TextField(db_collation="C", help_text="The link's.")

    class Meta:
        indexes = [models.Index(fields=["location", "target", "key"], name="reference_to")]


class Superseded(Scoped):
    """A link or golden record as it stood until a batch changed it. A trigger in `golden.sql` writes these."""

    pk = models.CompositePrimaryKey("record_id", "kind", "until")
    kind = models.TextField(db_collation="C", help_text="link or golden.")
    record_id = models.BigIntegerField()
    until = models.BigIntegerField()
    golden_id = models.BigIntegerField(null=True)
    row = models.JSONField()

    class Meta:
        indexes = [
            models.Index(fields=["location", "until", "kind", "record_id"], name="superseded_by"),
            models.Index(fields=["golden_id"], condition=Q(kind="link"), name="superseded_link_of"),
        ]


class Request(Scoped):
    """One item in a publisher's channel.

    While it is unread, it is derived anew at each change. Reading freezes its content. After its ack it is kept only to
    recognise echoes. `sent` has what the other columns lack: the golden id, the key, a reject's reason, and the
    fields that are not sent as `told` has them, such as the publisher's own codes.
    """

    class State(models.TextChoices):
        WAITING = "waiting", "Waits for the key of a record that it refers to"
        UNREAD = "unread"
        READ = "read"
        PARKED = "parked"
        ACKED = "acked"

    ON_CHANNEL = (State.UNREAD, State.READ)

    domain = models.TextField(db_collation="C")
    publisher = models.TextField(db_collation="C")
    operation = models.TextField()
    state = models.TextField(choices=State)
    golden = bookkeeping_key(GoldenRecord, null=True, related_name="requests")
    link = bookkeeping_key(Link, null=True, related_name="requests")
    changed = ArrayField(models.TextField(), null=True, help_text="The fields that an update is about.")
    sent = models.JSONField(null=True, help_text="The request as it was first read, until its ack.")
    told = models.JSONField(null=True, help_text="The golden values in it that have not come back yet.")
    error = models.TextField(null=True)
    read_at = models.DateTimeField(null=True)
    acked_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["location", "domain", "publisher", "id"],
                condition=Q(state__in=["unread", "read"]),
                name="request_channel",
            ),
            models.Index(
                fields=["location", "domain", "publisher"],
                condition=Q(state__in=["waiting", "parked"]),
                name="request_held_up",
            ),
            models.Index(
                fields=["location", "domain", "link"], condition=Q(told__isnull=False), name="request_awaiting_echo"
            ),
            models.Index(fields=["golden"], name="request_of_golden"),
            models.Index(fields=["link"], condition=Q(link__isnull=False), name="request_of_link"),
        ]


class ExportedState(Scoped):
    """A domain's golden records were exported as they stood after this batch.

    When an edited export comes back, this tells which values it can have shown.
    """

    domain = models.TextField()
    batch = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["location", "domain", "batch"], name="exported_state")]


class InitialLoad(Scoped):
    domain = models.TextField()
    publisher = models.TextField()
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["location", "domain", "publisher"], name="initial_load_of"),
            models.UniqueConstraint(
                fields=["location", "domain"], condition=Q(finished_at=None), name="one_initial_load"
            ),
        ]


class DomainLock(Scoped):
    """A row for `Scope.locked` to lock: requests are derived from what certification, reads and acks all write."""

    pk = models.CompositePrimaryKey("location_id", "domain")
    domain = models.TextField()
