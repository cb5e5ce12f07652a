"""Tells which rows of a large input could break `unique`. Only those need the plan, which decides."""

import polars as pl
from psycopg.sql import SQL

from hub.engine.state import Run
from hub.records.checked import StoredRecords
from hub.schema.entities import Entity
from hub.schema.fields import Field
from hub.schema.values.checks import comparable


class SeenValues:
    """The hashes of a field's values in the stored records and in the rows so far."""

    def __init__(self, run: Run, entity: Entity, field: Field) -> None:
        self.run, self.entity, self.field = run, entity, field
        self._earlier: list[pl.Series] = []
        self._latest = pl.Series(dtype=pl.UInt64)
        self._has_stored = False

    def add(self, values: pl.Series) -> None:
        """Take note of a chunk, whichever road its rows go."""
        self._earlier.append(self._latest.drop_nulls())
        self._latest = self._hashes(values.replace("", None))

    def are_new(self) -> pl.Series:
        """For each row of the latest chunk: whether its value is surely the first of its kind, or empty."""
        field, latest = self.field, self._latest
        if field.target or field.kind == "datetime" or (field.column and field.kind == "decimal"):
            return latest.is_null()  # These are stored in another form than they are sent.
        if not self._has_stored:
            self.run.flush()
            stored = StoredRecords(self.run.location, self.entity).read([field.name], SQL("true"))
            self._earlier += [self._hashes(values.to_series()).drop_nulls() for _, values in stored]
            self._has_stored = True
        # This way round, the hash table is built of the few and probed with the many.
        earlier = pl.concat(self._earlier)
        repeated = earlier.filter(earlier.is_in(latest.drop_nulls().implode()))
        return latest.is_null() | (latest.is_first_distinct() & ~latest.is_in(repeated.implode()))

    def _hashes(self, values: pl.Series) -> pl.Series:
        return comparable(self.field, values).hash().set(values.is_null(), None)
