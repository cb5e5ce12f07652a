"""Loads, the batches that run them, the queues that order those, and their messages."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now

from hub.models.locations import Scoped, bookkeeping_key


class Queue(Scoped):
    """Whoever holds this row's lock runs the queue's oldest batch."""

    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "name"], name="queue_name")]

    def __str__(self) -> str:
        return self.name


class QueueGate(models.Model):
    """Submitters lock this row, which a running batch leaves free, so that batch ids commit in order."""

    queue = models.OneToOneField(Queue, models.CASCADE, primary_key=True, related_name="gate")
    paused = models.BooleanField(db_default=False)
    stopped_by = bookkeeping_key("Batch", null=True, related_name="+", help_text="The failed batch that paused it.")


class Route(Scoped):
    """A job of the configuration, as the SQL functions need it. `hub.queues.queue.sync_queues` keeps it in step."""

    job = models.TextField()
    queue = models.ForeignKey(Queue, models.CASCADE, related_name="routes")
    entities = ArrayField(models.TextField())
    stop_on_failure = models.BooleanField(db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "job"], name="route_job")]


class Load(Scoped):
    class Status(models.TextChoices):
        OPEN = "open"
        SUBMITTED = "submitted"
        CANCELLED = "cancelled"

    kind = models.TextField(help_text="Names its input in the setting ASSAY_INPUTS.")
    status = models.TextField(choices=Status, db_default=Status.OPEN)
    program = models.TextField(db_default="")
    description = models.TextField(db_default="")
    publisher = models.TextField(db_default="", help_text="For the rows that name none.")
    actor = models.TextField(db_default="", help_text="The account or token that opened it.")
    details = models.JSONField(db_default={}, help_text="What its kind of input needs to stage it.")
    repair = models.BooleanField(db_default=False, help_text="An admin's repair, which maintenance lets through.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["location", "id"], name="load_list")]

    def __str__(self) -> str:
        return f"Load {self.pk}"


class Sender(Scoped):
    """Someone who added rows to a load that they did not open. Like its submitter, they cannot approve it."""

    load = bookkeeping_key(Load, related_name="senders")
    actor = models.TextField()
    sent_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["load"], name="sender_of_load")]


class Stream(Scoped):
    """A continuous load of the configuration. `hub.queues.continuous.sync` keeps it in step."""

    name = models.TextField()
    load = models.OneToOneField(Load, models.PROTECT, related_name="stream", help_text="Always open.")
    job = models.TextField()
    every = models.DurationField()
    polled_at = models.DateTimeField(db_default=Now())
    last_batch = bookkeeping_key("Batch", null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "name"], name="stream_name")]

    def __str__(self) -> str:
        return self.name


class SqlLogin(Scoped):
    """One of a location's PostgreSQL roles. Roles are no part of a dump, so this is what a restore makes it from."""

    DEFAULT = "default"

    name = models.TextField(db_default=DEFAULT)
    read_only = models.BooleanField(db_default=False)
    role = models.TextField()
    verifier = models.TextField(help_text="The SCRAM hash of its password.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "name"], name="sql_login_name")]

    def __str__(self) -> str:
        return self.name


class Heartbeat(models.Model):
    """A supervisor's sign of life, renewed every few seconds while its workers run."""

    name = models.TextField(primary_key=True)
    workers = models.IntegerField()
    seen_at = models.DateTimeField()


class Batch(Scoped):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        WARNING = "warning"
        FAILED = "failed"
        PREVIEWED = "previewed"
        HELD = "held"
        CANCELLED = "cancelled"
        DECLINED = "declined"

    class Part(models.TextChoices):
        """What can expire. Each has the name of its setting in `[retention]`."""

        FILES = "files", "Stored files"
        FEED_FILES = "feed_files", "Feed files"
        PREVIEWS = "previews", "Input and changes"
        MESSAGES = "messages", "Messages"
        HISTORY = "history", "Changes"

    UNFINISHED = (Status.QUEUED, Status.RUNNING)
    APPLIED = (Status.DONE, Status.WARNING)
    APPROVABLE = (Status.PREVIEWED, Status.HELD)
    SHOWN = (*APPROVABLE, Status.DECLINED)
    """The statuses of a batch that was rolled back, and keeps the changes that it would have made."""
    APPROVAL_REQUIRED = "approval_required"

    load = models.ForeignKey(Load, models.PROTECT, related_name="batches")
    queue = bookkeeping_key(Queue, related_name="batches")
    job = models.TextField()
    status = models.TextField(choices=Status, db_default=Status.QUEUED)
    actor = models.TextField(db_default="", help_text="The account or token that submitted it.")
    preview = models.BooleanField(db_default=False)
    strict = models.BooleanField(db_default=False)
    approves = models.ForeignKey("self", models.PROTECT, null=True, related_name="approvals")
    undoes = models.ForeignKey("self", models.PROTECT, null=True, related_name="undos")
    submitted_at = models.DateTimeField(db_default=Now())

    # Written when someone stops it, gives up its load or declines it.
    cancelled_by = models.TextField(db_default="")
    cancelled_at = models.DateTimeField(null=True)
    reason = models.TextField(db_default="", help_text="Why it was declined.")

    # Written while it runs, through a second connection.
    attempts = models.IntegerField(db_default=0)
    cancel_requested = models.BooleanField(db_default=False)
    started_at = models.DateTimeField(null=True, help_text="When the transaction of its last attempt began.")
    progress = models.JSONField(
        db_default={}, help_text="phase, rows, share (0 to 1) where known; or why it broke off."
    )

    # Its result, committed with its data.
    finished_at = models.DateTimeField(null=True)
    configuration_version = models.IntegerField(null=True)
    counts = models.JSONField(db_default={})
    field_changes = models.JSONField(db_default={}, help_text="Per entity and field: changed, cleared.")
    messages_total = models.BigIntegerField(db_default=0)
    causes = models.JSONField(db_default=[], help_text="Its messages, counted by level, entity and code.")
    timings = models.JSONField(db_default=[], help_text="Each phase, with its seconds.")
    extras = models.JSONField(db_default={}, help_text="Further parts of the report, such as a feed's counts.")
    parts = models.JSONField(db_default=[], help_text="Each table of the input, and how it was read.")
    created_ids = models.JSONField(db_default={}, help_text="Per entity, bounds on the ids that it created.")
    digest = models.TextField(db_default="", help_text="Of the changes that a preview showed.")
    needs_steward = models.BooleanField(db_default=False, help_text="It is held, or would be if it were no preview.")

    expired = ArrayField(models.TextField(), db_default=[], help_text="Its parts that nobody may read any more.")
    removed = ArrayField(models.TextField(), db_default=[], help_text="Those of them that are wholly gone.")

    class Meta:
        verbose_name_plural = "batches"
        indexes = [
            models.Index(fields=["location", "id"], name="batch_list"),
            models.Index(
                fields=["queue", "id"], condition=models.Q(status__in=["queued", "running"]), name="batch_unfinished"
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["queue"], condition=models.Q(status="running"), name="one_running_batch"),
            models.UniqueConstraint(
                fields=["load"], condition=models.Q(status__in=["done", "warning"]), name="load_applied_once"
            ),
            models.UniqueConstraint(
                fields=["undoes"], condition=models.Q(status__in=["done", "warning"]), name="batch_undone_once"
            ),
        ]

    def __str__(self) -> str:
        return f"Batch {self.pk}"

    @property
    def keeps_changes(self) -> bool:
        """Whether its list of changes has not expired."""
        return self.Part.HISTORY not in self.expired and self.Part.PREVIEWS not in self.expired

    @property
    def expired_parts(self) -> list[str]:
        return [self.Part(part).label.lower() for part in self.expired]

    def has_cause(self, code: str) -> bool:
        return any(cause["code"] == code for cause in self.causes)

    @property
    def needs_four_eyes(self) -> bool:
        """A job asks for its approval, which must come from someone other than its submitter."""
        return self.has_cause(self.APPROVAL_REQUIRED)

    @property
    def publishers(self) -> list[str]:
        """The publishers that its rows name."""
        return sorted({code for part in self.parts for code in part.get("publishers", ())})


class Message(Scoped):
    class Level(models.TextChoices):
        ERROR = "error"
        WARNING = "warning"
        INFO = "info"

    pk = models.CompositePrimaryKey("batch_id", "position")
    batch = bookkeeping_key(Batch, related_name="messages")
    position = models.BigIntegerField(help_text="From 1: errors first, then in the order of the input.")
    level = models.TextField(choices=Level)
    entity = models.TextField(null=True)
    key = models.TextField(null=True)
    sheet = models.TextField(null=True)
    line = models.BigIntegerField(null=True)
    column = models.TextField(null=True)
    value = models.TextField(null=True)
    code = models.TextField()
    message = models.TextField()
