"""Reads stored text as it would have been read if its field had been declared when it came."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from psycopg.sql import NULL, Composable, Identifier, Literal

from hub.config.document import get_configuration
from hub.conversion import KIND
from hub.db.frames import read_frame
from hub.db.statements import Statements, database
from hub.engine.cleaner import CHOICES, CONVENTION_OF
from hub.engine.domain_values import DAMAGED, in_utc
from hub.engine.state import Run
from hub.engine.zone_offsets import local_days
from hub.models import Batch
from hub.records.local_times import stored_zone
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field
from hub.schema.values import AMBIGUOUS, Cleaned, Conventions
from hub.schema.values.cleaning import clean
from hub.schema.values.kinds import NUMBERS

statements = Statements(__file__)

CHUNK_ROWS = 100_000
STORED = {"id": pl.Int64, "text": pl.String, "zone": pl.String, "version": pl.Int64, "file": pl.Int64}


@dataclass
class Reading:
    """Reads the stored attribute `holder` as values of `field`."""

    run: Run
    entity: Entity
    field: Field
    holder: str
    earlier_kind: str | None
    """What the field was declared as until now."""

    def values(self, among: Composable) -> Iterator[pl.DataFrame]:
        """Each record's `id` and `text`, with its `value`, or else the fault's `code` and `message`."""
        for (version, file), stored in self._stored(among).group_by("version", "file"):
            kind = self._kind_when_written(version)
            conventions = self._conventions(stored["text"], file)
            if kind in NUMBERS:
                conventions = replace(conventions, dots_may_group=False)
            for (zone,), of_zone in self._needed(stored).group_by("zone"):
                for chunk in of_zone.iter_slices(CHUNK_ROWS):
                    cleaned = self._clean(chunk["text"], conventions, str(zone), kind)
                    yield (
                        chunk.select("id", "text", value=cleaned.values)
                        .with_row_index("row")
                        .join(cleaned.faults, on="row", how="left")
                        .select("id", "text", "code", "message", value=pl.when(pl.col("code").is_null()).then("value"))
                    )

    def _stored(self, among: Composable) -> pl.DataFrame:
        zone: Composable = NULL
        if self.field.kind in ("date", "datetime") and not self.entity.is_certified:
            zone = stored_zone(self.entity, self.run.configuration.all_entities)
        query = statements.compose(
            "stored_values",
            table=Identifier(self.entity.table),
            among=among,
            entity=Literal(self.entity.history_name),
            holder=Literal(self.holder),
            field=Literal(ATTRIBUTE + self.field.name),
            zone=zone,
            location_zone=Literal(self.run.configuration.location.time_zone),
            needs_origin=Literal(self.field.kind in CONVENTION_OF),
            conversion=Literal(KIND),
        )
        return read_frame(database(), query, STORED)

    def _needed(self, stored: pl.DataFrame) -> pl.DataFrame:
        """The values to convert. In a domain, only the ambiguous ones: certification cleans the others itself."""
        if self.entity.is_mastered or not self.entity.is_certified or self.holder != self.field.name:
            return stored
        faults = clean(self.field, stored["text"], Conventions(dots_may_group=True, tentative=True)).faults
        return stored[faults.filter(pl.col("code").is_in(AMBIGUOUS))["row"]]

    def _kind_when_written(self, version: int | None) -> str | None:
        if self.holder == self.field.name and self.earlier_kind in CONVENTION_OF:
            return self.earlier_kind
        if version is None:
            return None
        entity = get_configuration(self.run.location, version).all_entities.get(self.entity.name)
        return entity.field[self.field.name].kind if entity and self.field.name in entity.field else None

    def _conventions(self, texts: pl.Series, file: int | None) -> Conventions:
        """The date order or decimal mark: by the values of the same file, else its mapping's, else the location's."""
        location = self.run.configuration.location
        conventions = Conventions(location.date_order, location.decimal_mark, location.country)
        if file is None:
            return conventions
        parts = Batch.objects.of(self.run.location).values_list("parts", flat=True).get(pk=file)
        details = [part["details"] for part in parts if part["entity"] == self.entity.name]
        name = CONVENTION_OF[self.field.kind]
        unchecked = Field(self.field.name, self.field.kind if name == "date_order" else "decimal")
        shown = clean(unchecked, texts.unique(), Conventions(tentative=True)).evidence
        seen = shown & CHOICES[name]
        stated = {each.get("mapping", {}).get(name) for each in details} - {None}
        settled: dict[str, Any] = next(({name: min(each)} for each in (seen, stated) if len(each) == 1), {})
        dots_may_group = seen == {","} or any(each.get("dots_may_group") for each in details)
        return replace(conventions, dots_may_group=dots_may_group, shown=shown, **settled)

    def _clean(self, texts: pl.Series, conventions: Conventions, zone: str, earlier_kind: str | None) -> Cleaned:
        if (earlier_kind, self.field.kind) == ("datetime", "date"):
            # A time is stored in UTC, where its day may be another.
            instants = texts.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False)
            texts = local_days(instants, pl.repeat(zone, len(texts), eager=True)).fill_null(texts)
        cleaned = clean(self.field, texts, conventions)
        if self.field.kind == "datetime" and not self.field.many:
            cleaned = in_utc(cleaned, zone)
        if self.entity.is_certified and not self.entity.is_mastered:
            # A malformed value stays in its field, as it would have on arrival.
            return replace(cleaned, faults=cleaned.faults.filter(pl.col("code").is_in(DAMAGED)))
        return cleaned
