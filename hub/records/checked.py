"""Evaluates checks on stored records. For a domain, those are its golden records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.frames import read_frames
from hub.db.statements import commas, execute
from hub.models import GoldenRecord, Location
from hub.records.read import among, owned
from hub.records.references import ids_of
from hub.schema.checks import Check
from hub.schema.entities import Entity
from hub.schema.fields import ITEM_SEPARATOR, Field
from hub.schema.values import checks

FAILURES = pl.Schema({"row": pl.Int64, "check": pl.String, "field": pl.String, "message": pl.String})
CLAIMS = pl.Schema({"row": pl.Int64, "claim": pl.String})
_TEXT = "field:"
"""Keeps a field's name apart from those of the other columns."""

LISTED_VALUES = 50_000
"""Up to here, PostgreSQL picks the records that have one of a list of values. With more, all are read."""
MAX_ROUNDS = 20
"""The most rounds of settling who gets a unique value. A longer chain of records that pass values on is rejected."""


def texts(
    entity: Entity, names: Sequence[str], source: Composable, others: Mapping[str, Any]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Chunks of `source`, whose alias is `record`: its `others` columns, and these fields as a check reads them."""
    columns = [*(Identifier("record", name) for name in others), *(_text(entity, entity.field[name]) for name in names)]
    of_fields = {_TEXT + name: name for name in names}
    schema = {**others, **dict.fromkeys(of_fields, pl.String)}
    for chunk in read_frames(SQL("SELECT {} FROM {}").format(commas(columns), source), schema):
        yield chunk.select(list(others)), pl.DataFrame({name: chunk[column] for column, name in of_fields.items()})


def fields_read(by: Sequence[Check]) -> list[str]:
    return list(dict.fromkeys(name for check in by for name in check.fields))


def _text(entity: Entity, field: Field) -> Composable:
    if entity.is_certified:
        return SQL('(record."values" ->> {})').format(field.name)
    if field.target:
        return SQL("{}::text").format(ids_of(field, "record"))
    if not field.column:
        return SQL("(record.attributes ->> {})").format(field.name)
    form = "hub_cell({})" if field.many else "(to_json({}) #>> '{{}}')" if field.kind == "datetime" else "{}::text"
    return SQL(form).format(Identifier("record", field.column))


@dataclass(frozen=True)
class StoredRecords:
    location: Location
    entity: Entity

    def failures(self, of: Sequence[Check], ids: Composable | None = None) -> pl.DataFrame:
        """A `row`, which is the record's id, for each check that it fails. `ids` selects the records, if not all."""
        found, claimed = [FAILURES.to_frame()], {check.name: [CLAIMS.to_frame()] for check in of if check.unique}
        for rows, values in self.read(fields_read(of), self._among(ids)) if of else ():
            for check in of:
                failing = checks.faults(check, self.entity.field, values)
                found.append(_failures(check, failing.with_columns(row=rows.gather(failing["position"]))))
                if check.unique:
                    claimed[check.name].append(self._claims(check, rows, values))
        for check in (check for check in of if check.unique):
            own = pl.concat(claimed[check.name])
            holders = own if ids is None else self.holders(check, own["claim"])
            by_claim = holders.filter(pl.col("claim").is_duplicated()).group_by("claim")
            shared = own.join(by_claim.agg(first=pl.min("row"), last=pl.max("row")), on="claim")
            other = pl.when(pl.col("row") == pl.col("first")).then("last").otherwise("first")
            found.append(_failures(check, self._with_messages(check, shared.with_columns(holder=other, winner=None))))
        return pl.concat(found).unique(["row", "check"], keep="first", maintain_order=True)

    def turned_away(self, check: Check, wishes: pl.DataFrame) -> pl.DataFrame:
        """The intended writes that would break `unique`, each with a `message`.

        Each of the `wishes` has a `row`, its record's `id` if there is one, its `key`, and as `claim` the value that it
        wants. A record keeps its value unless it is changed too, and a free value goes to the first row that wants it.
        """
        # Most rows leave the value alone. If all do, no other record is read.
        own = self._claims_of(check, SQL("record.id {}").format(among(wishes["id"].drop_nulls().to_list())))
        changes = wishes.join(own.rename({"row": "id"}), on=["id", "claim"], how="anti").sort("row")
        stored = self.holders(check, changes["claim"].drop_nulls()).rename({"row": "id"})
        lost: list[pl.DataFrame] = []
        while True:
            holding = stored if len(lost) >= MAX_ROUNDS else stored.join(changes, on="id", how="anti")
            asking = changes.drop_nulls("claim").join(
                holding.unique("claim").rename({"id": "holder"}), on="claim", how="left", maintain_order="left"
            )
            asking = asking.filter(pl.col("holder").is_not_null() | pl.col("claim").is_duplicated())
            losers = asking.with_columns(winner=pl.col("key").first().over("claim")).filter(
                pl.col("holder").is_not_null() | ~pl.col("claim").is_first_distinct()
            )
            lost.append(losers)
            # A record whose row is turned away keeps its value, which another row may have counted on.
            if losers["id"].null_count() == losers.height:
                return self._with_messages(check, pl.concat(lost))
            changes = changes.join(losers, on="row", how="anti", maintain_order="left")

    def holders(self, check: Check, claims: pl.Series) -> pl.DataFrame:
        """The `row` and `claim` of the records that make one of these claims."""
        if claims.is_empty():
            return CLAIMS.to_frame()
        field = self.entity.field[check.field]
        narrowed: Composable = SQL("true")
        if len(claims) <= LISTED_VALUES and field.kind not in (*checks.CASELESS_KINDS, "datetime"):
            values = claims.str.split(ITEM_SEPARATOR).list.first() if check.unique_fields[1:] else claims
            stored = SQL("ltrim({}, '0')" if field.format == "ean" else "{}").format(_text(self.entity, field))
            narrowed = SQL("{} = ANY ({}::text[])").format(stored, Literal(values.to_list()))
        return self._claims_of(check, narrowed).filter(pl.col("claim").is_in(claims.implode()))

    def read(self, names: Sequence[str], condition: Composable) -> Iterator[tuple[pl.Series, pl.DataFrame]]:
        """Chunks of ids, and of these fields."""
        source = SQL("{} AS record WHERE {} AND {}").format(self._table, self._owned, condition)
        return ((ids["id"], values) for ids, values in texts(self.entity, names, source, {"id": pl.Int64}))

    @property
    def _table(self) -> Identifier:
        return Identifier(GoldenRecord._meta.db_table if self.entity.is_certified else self.entity.table)

    @property
    def _owned(self) -> Composable:
        own = owned(self.location, self.entity, "record")
        return SQL("{} AND NOT record.ended").format(own) if self.entity.is_certified else own

    @staticmethod
    def _among(ids: Composable | None) -> Composable:
        return SQL("true") if ids is None else SQL("record.id = ANY (ARRAY({}))").format(ids)

    def _claims_of(self, check: Check, condition: Composable) -> pl.DataFrame:
        found = [self._claims(check, *chunk) for chunk in self.read(check.fields, condition)]
        return pl.concat([CLAIMS.to_frame(), *found])

    def _claims(self, check: Check, rows: pl.Series, values: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([rows, checks.claims(check, self.entity.field, values)], CLAIMS).drop_nulls()

    def _with_messages(self, check: Check, shared: pl.DataFrame) -> pl.DataFrame:
        """Each row names a stored `holder` of its value, or else the `winner` among its batch's rows."""
        key = SQL("hub_shown_id(id)" if self.entity.is_certified else "key")
        ids = shared["holder"].drop_nulls().unique().to_list()
        keys = (
            dict(execute(SQL("SELECT id, {} FROM {} WHERE id {}").format(key, self._table, among(ids)))) if ids else {}
        )
        holder = pl.col("holder").replace_strict(keys, default=None, return_dtype=pl.String)
        same = " and ".join(check.unique_fields)
        message = f"The {self.entity.name} '" + pl.coalesce(holder, "winner") + f"' has the same {same}."
        return shared.with_columns(message=checks.worded(check, message + " Each needs its own."))


def _failures(check: Check, failing: pl.DataFrame) -> pl.DataFrame:
    return failing.with_columns(check=pl.lit(check.name), field=pl.lit(check.field)).select(FAILURES.names())
