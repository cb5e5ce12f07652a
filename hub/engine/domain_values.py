"""How a domain's input differs: each row has a publisher, and a malformed value is kept as it was sent."""

from dataclasses import replace

import polars as pl

from hub.config.document import Configuration
from hub.config.domains import HUB
from hub.engine.state import Run
from hub.engine.zone_offsets import instants
from hub.errors import Refused
from hub.records.local_times import MESSAGE, UNCLEAR
from hub.schema.entities import PUBLISHER, Entity
from hub.schema.fields import ATTRIBUTE, Field
from hub.schema.values import Cleaned

DAMAGED = ["nul_character", "too_long", "lost_digits", "error_cell", "ambiguous_number"]
"""A cell with one of these faults has lost what the publisher meant, so even a domain rejects its row."""

LEVEL = pl.when(pl.col("code").is_in(DAMAGED)).then(pl.lit("error")).otherwise(pl.lit("warning"))


def with_publisher(run: Run, entity: Entity, cells: pl.DataFrame) -> pl.DataFrame:
    domain = run.configuration.domains[entity.name]
    of_load = run.load.publisher or (HUB if entity.is_mastered else domain.implied_publisher) or ""
    if "publisher" not in cells.columns:
        domain.publisher(of_load)
        return cells.with_columns(publisher=pl.lit(of_load))
    sent = pl.col("publisher")
    return cells.with_columns(publisher=pl.when(sent != "").then(sent).otherwise(pl.lit(of_load)))


def with_namesakes_apart(entity: Entity, values: pl.DataFrame) -> pl.DataFrame:
    """A site may have an attribute `name` beside its field. In a contribution, that attribute keeps its prefix."""
    if not entity.is_mastered:
        return values
    namesakes = (ATTRIBUTE + name for name in entity.field)
    return values.rename({name: ATTRIBUTE + name for name in namesakes}, strict=False)


def conformed(configuration: Configuration, entity: Entity, field: Field, cleaned: Cleaned) -> Cleaned:
    if field is PUBLISHER:
        return _of_known_publishers(configuration, entity, cleaned)
    return in_utc(cleaned, configuration.location.time_zone) if _is_in_zone_of_location(entity, field) else cleaned


def asks_database(entity: Entity) -> bool:
    """Whether cleaning needs the offsets of a time zone, which only the batch's own thread can ask for."""
    return entity.is_certified and any(_is_in_zone_of_location(entity, field) for field in entity.fields)


def _is_in_zone_of_location(entity: Entity, field: Field) -> bool:
    """A domain has no site, so its local times are the location's. A mastered record's are read as it is written."""
    return field.kind == "datetime" and not (field.many or entity.is_mastered)


def _of_known_publishers(configuration: Configuration, entity: Entity, cleaned: Cleaned) -> Cleaned:
    for code in cleaned.values.unique().drop_nulls():
        try:
            configuration.domains[entity.name].publisher(code)
        except Refused as refusal:
            cleaned = _with_faults(cleaned, cleaned.values == code, refusal.code, pl.lit(refusal.message))
    return cleaned


def in_utc(cleaned: Cleaned, zone: str) -> Cleaned:
    sound = cleaned.values.clone().scatter(cleaned.faults["row"], None)
    local = sound.set(sound.str.ends_with("Z") | (sound == ""), None)
    instant = instants(local, pl.repeat(zone, len(local), eager=True))
    text = instant.dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ").str.replace(".000000", "", literal=True)
    unclear, message = local.is_not_null() & instant.is_null(), pl.format(MESSAGE, "value", pl.lit(zone))
    return _with_faults(replace(cleaned, values=text.fill_null(cleaned.values)), unclear, UNCLEAR, message)


def _with_faults(cleaned: Cleaned, faulty: pl.Series, code: str, message: pl.Expr) -> Cleaned:
    cells = cleaned.values.to_frame("value").with_row_index("row").filter(faulty)
    faults = pl.concat([cleaned.faults, cells.select("row", code=pl.lit(code), message=message)])
    return replace(cleaned, faults=faults.unique("row", keep="first", maintain_order=True))
