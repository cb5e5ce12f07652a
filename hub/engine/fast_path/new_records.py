"""Copies sound rows with new keys straight into their entity's table."""

import polars as pl
import psycopg
from psycopg.sql import SQL, Identifier, Placeholder

from hub.db.statements import commas, database, execute, planner
from hub.engine import apply
from hub.engine.attributes import attributes_as_json
from hub.engine.effects import Effects
from hub.engine.fast_path.fingerprints import unpacked
from hub.engine.state import Run
from hub.records.read import owned
from hub.schema.entities import Entity
from hub.schema.fields import ITEM_SEPARATOR

CHUNKS_A_RUN = 2
"""PostgreSQL takes a quarter less time over keys that come in order, and less still in longer runs."""


def _as_array(items: pl.Expr) -> pl.Expr:
    escaped = items.str.replace_many(["\\", '"', ITEM_SEPARATOR], ["\\\\", '\\"', '","'])
    return ('{"' + escaped + '"}').name.keep()


class NewRecords:
    def __init__(self, run: Run, entity: Entity) -> None:
        self.run, self.entity = run, entity
        self.count = 0
        self._first_id = 0
        self._held: list[pl.DataFrame] = []

    def draw_ids(self, count: int) -> pl.Series:
        self._begin()
        self.run.flush()
        query = "SELECT string_agg(int8send(nextval(%s::regclass)), '') FROM generate_series(1, %s)"
        [(data,)] = psycopg.Cursor(database()).execute(query, [self.entity.id_sequence, count], binary=True)
        return unpacked(data)

    def _begin(self) -> None:
        if not self._first_id:
            self.run.flush()
            self._first_id = apply.next_id(self.entity)

    def create(self, rows: pl.DataFrame, resolved: list[str], ids: pl.Series | None) -> None:
        """`resolved` names the columns that are in their stored form already."""
        if rows.is_empty():
            return
        self._begin()
        rows = rows.drop("row", "line", "operation", "new_key", strict=False)
        rows = rows.with_columns(pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)))
        typed = {field.name: field for field in self.entity.columns if field.name in rows.columns}
        rows = rows.with_columns(_as_array(pl.col(name)) for name in typed if typed[name].many and name not in resolved)
        attributes = [name for name in rows.columns if name not in {"fingerprint", "publisher", *typed}]
        publisher = pl.col("publisher") if "publisher" in rows.columns else pl.lit(None, pl.String)
        constants = {"location_id": self.run.location.pk, "created_batch_id": self.run.batch.pk, **self.entity.scope}
        records = rows.select(
            "fingerprint",
            *(pl.col(name).alias(str(field.column)) for name, field in typed.items()),
            *([attributes_as_json(rows, attributes, resolved)] if attributes else []),
            *([] if ids is None else [ids.alias("id")]),
            publisher=pl.coalesce(publisher, pl.lit(self.run.load.publisher or None, pl.String)),
            **{name: pl.lit(value) for name, value in constants.items()},
        )
        records = pl.DataFrame([column for column in records if column.null_count() < records.height])
        if self._held and self._held[0].columns != records.columns:
            self.send()
        self._held.append(records)
        if not self.count or len(self._held) == CHUNKS_A_RUN or records["key"].is_sorted():
            self.send()
        self.count += records.height

    def send(self) -> None:
        """Copy the records that `create` has held back. Call it after the last."""
        if self._held:
            records, self._held = pl.concat(self._held), []
            in_order = records if records["key"].is_sorted() else records.sort("key")
            self.run.copier.copy(Identifier(self.entity.table), in_order)

    def remove(self, rows: pl.DataFrame) -> None:
        """Take back the records of these rows. They leave no trace, as a create has no row of history."""
        self.run.flush()
        names = self.entity.identity
        # No key holds a line break.
        sent = {name: rows[name].str.join("\n").item() for name in names}
        statement = SQL(
            "DELETE FROM {table} WHERE id = ANY (ARRAY("
            "SELECT (SELECT id FROM {table} AS stored WHERE {owned} AND ({names}) = ({sent}))"
            " FROM ROWS FROM ({lists}) AS sent ({names})))"
        ).format(
            table=Identifier(self.entity.table),
            owned=owned(self.run.location, self.entity, "stored"),
            names=commas(map(Identifier, names)),
            sent=commas(Identifier("sent", name) for name in names),
            lists=commas(SQL("string_to_table({}, E'\\n')").format(Placeholder(name)) for name in names),
        )
        with planner(enable_seqscan=False):
            self.count -= execute(statement, sent).rowcount

    def effects(self) -> Effects:
        return apply.created(self.entity, self._first_id, self.count)
