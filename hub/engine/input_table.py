"""The temporary table that holds an entity's cleaned input, and what is known of its rows."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING, Any, Literal, Self

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import Statements, commas, execute, rendered
from hub.records.read import column_type
from hub.schema.entities import Entity
from hub.schema.fields import Field

if TYPE_CHECKING:
    from hub.engine.shelf import Pile

Repeats = Literal["reject", "last", "combine", "none"]
"""What becomes of the rows of one key. With "none", the input is known to have each key once."""

Only = Literal["create", "update"]

PART_SHIFT = 40
"""A row's number is the number of its part, shifted by this many bits, plus its position in that part."""

PROBED_ROWS = 50_000
"""Up to this many rows, an index look-up for each is quicker than a hash join with the location's records."""

PREPARED_ROWS = 1_000

MAX_KEY_HASHES = 3_000_000
"""Hashes of keys are kept in memory for at most this many rows. Beyond that, the database looks for repeats."""

statements = Statements(__file__)
_rounds = count()


@dataclass
class InputTable:
    """A text column for each typed field, where NULL is absent and '' clears.

    `attributes` has the attributes that a row sets, and null for those that it clears.
    """

    entity: Entity
    label: str
    had_records: bool = True
    """Whether the location had any of these records before the batch."""
    has_erased_keys: bool = False
    """Whether new keys have to be compared with erased ones; see `hub.engine.erased_rows`."""
    rows: int = 0
    copied: int = 0
    """How many of the input's `rows` are in this table. The others took a shortcut."""
    created_or_dropped: int = 0
    """How many of those others made a new record, or only repeated a row."""
    created: "Pile | None" = None
    """The rows that made a record by the shortcut, if any did."""
    sent: set[str] = field(default_factory=set)
    """The columns that some row has a value for. Statements leave the others out, to save time."""
    local_times: set[str] = field(default_factory=set)
    """The fields that have a time without an offset."""
    key_hashes: list[Any] | None = field(default_factory=list)
    """The hashes of this table's keys, to see quickly whether one repeats. None once there are too many to keep."""
    repeats: Repeats = "reject"
    sheets: dict[int, str | None] = field(default_factory=dict)
    """The sheet of each of its parts, by number."""
    only: dict[int, Only] = field(default_factory=dict)
    """The parts that may only create, or only update."""
    whole_rows: int | None = None
    """For an input that hands over only the rows that differ: how many rows it has in all."""
    returning: Identifier | None = None
    """A table of the deleted records that new rows bring back; see `hub.engine.returning`."""
    free_to_clear: set[str] = field(default_factory=set)
    """The attributes whose clearing never holds the batch, each written as `attributes.NAME`."""
    is_combined: bool = False
    has_errors: bool = False
    first_drawn_id: int | None = None
    """A lower bound on the ids that were drawn early, for new records that other rows refer to. None if none was."""
    is_kept: bool = False
    """Whether the session keeps the table, emptied, for its next batch. Its statements can then be prepared."""

    @classmethod
    def create(cls, entity: Entity, label: str, is_kept: bool = False) -> Self:
        execute(_definition(entity, label, is_kept))
        return cls(entity, label, is_kept=is_kept)

    @classmethod
    def among(cls, entity: Entity, others: Collection[Self]) -> Self:
        """A batch's next input table. The first with these columns is kept: making one is much of a small batch."""
        if any(other.entity.table == entity.table for other in others):
            return cls.create(entity, f"batch_input_{len(others)}")
        return cls.create(entity, f"input_of_{entity.table}", is_kept=True)

    @property
    def is_prepared(self) -> bool:
        """Whether to keep its statements' plans, which would not suit many rows."""
        return self.is_kept and self.rows <= PREPARED_ROWS

    @property
    def name(self) -> Identifier:
        return Identifier(self.label)

    def note_sent(self, names: list[str]) -> None:
        """For rows that come from storage and not through a part. Any of their times may be local."""
        self.sent.update(names)
        self.local_times.update(
            field.name for field in self.entity.fields if field.kind == "datetime" and field.name in names
        )

    def beside(self, purpose: str) -> Identifier:
        """The name of another temporary table that belongs to this one."""
        return Identifier(f"{self.label}_{purpose}")

    @property
    def columns(self) -> Composable:
        names = ["row", "line", "key", *(field.name for field in self.fields), "attributes", "operation", "new_key"]
        return commas(map(Identifier, [*names, "publisher"]))

    def round(self, rows: Composable) -> Self:
        """A further input table, for some of this one's rows that are to be written by themselves.

        `rows` names a relation with this table's columns, and perhaps a condition on it.
        """
        label = f"batch_round_{next(_rounds)}"
        table = replace(self, label=label, sent=set(self.sent), key_hashes=None, is_combined=False, is_kept=False)
        execute(_definition(self.entity, label, False))
        fill = SQL("INSERT INTO {0} ({1}) SELECT {1} FROM {2}").format(table.name, self.columns, rows)
        table.rows = table.copied = execute(fill).rowcount
        return table

    def catch_up_with(self, other: Self) -> None:
        """Note the errors and the drawn ids of another round of the same input, which its references may meet."""
        self.has_errors |= other.has_errors
        self.first_drawn_id = self.first_drawn_id or other.first_drawn_id

    @property
    def fields(self) -> list[Field]:
        """The typed fields, without the key."""
        return list(self.entity.columns[1:])

    @property
    def sent_fields(self) -> list[Field]:
        return [field for field in self.fields if field.name in self.sent]

    @property
    def sent_references(self) -> list[Field]:
        return [field for field in self.entity.references if field.name in self.sent]

    def resolved(self, field: Field) -> Identifier:
        """The table that has the ids for each distinct cell of a reference."""
        return self.beside(f"resolved_{self.entity.fields.index(field)}")

    def identity(self, alias: str) -> Composable:
        """The columns by which a row finds its record."""
        return commas(Identifier(alias, name) for name in self.entity.identity)


@lru_cache(256)
def _definition(entity: Entity, label: str, is_kept: bool) -> Composable:
    table = InputTable(entity, label)

    def as_stored(field: Field) -> Composable:
        collation = getattr(entity.model._meta.get_field(str(field.column)), "db_collation", None)
        collate = SQL("COLLATE {}").format(Identifier(collation)) if collation else SQL("")
        return SQL("{} {} {},").format(Identifier(str(field.column)), column_type(entity, field), collate)

    definition = statements.compose(
        "create_input",
        input=table.name,
        plan=table.beside("plan"),
        as_text=SQL(" ").join(SQL("{} text,").format(Identifier(field.name)) for field in table.fields),
        as_stored=SQL(" ").join(map(as_stored, table.fields)),
        fate=SQL("DELETE ROWS" if is_kept else "DROP"),
    )
    return rendered(definition)
