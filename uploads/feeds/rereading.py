"""Finds the rows whose text has not changed, but now means something else. They are loaded again."""

from dataclasses import asdict
from typing import Any

from psycopg.sql import Identifier

from hub.config.document import Configuration, get_configuration
from hub.models import Site
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field, fold
from uploads.feeds.baseline import Baseline

SETTINGS_OF_KIND = {
    "date": ["date_order"],
    "datetime": ["date_order", "time_zone"],
    "decimal": ["decimal_mark"],
    "integer": ["decimal_mark"],
}
"""The location's settings by which a cell of each kind is read."""


def outdate_reread_rows(baseline: Baseline) -> None:
    """Mark the rows to load again, because the configuration or their site's time zone has changed."""
    run, entity, previous = baseline.run, baseline.entity, baseline.past.previous
    if previous is None:
        return
    # If the new file has other columns than the previous one, all its rows differ anyway.
    parts = (part for part in previous.batch.parts if part["entity"] == entity.name)
    sent = {fold(target.removeprefix(ATTRIBUTE)) for part in parts for target in part["columns"]}
    then = get_configuration(run.location, previous.batch.configuration_version)
    if then.version != run.configuration.version and _reads_differently(entity, sent, then, run.configuration):
        baseline.outdate()
        return
    if run.configuration.entity(entity.name).is_mastered and not then.entity(entity.name).is_mastered:
        # The feed's contributions lack the values that it found already stored. Rows that others have edited are
        # left out, since those edits would be lost.
        baseline.sql("outdate_unedited", **baseline.past.writers)
    if any(field.kind == "datetime" for field in _fields_among(entity, sent).values()):
        site = entity.field.get(entity.belongs_to or "")
        if column := "id" if entity.model is Site else site and site.column:
            baseline.sql("outdate_rezoned", {"site": Identifier("record", column)}, since=previous.batch_id)


def _reads_differently(entity: Entity, sent: set[str], then: Configuration, now: Configuration) -> bool:
    """Only what bears on the file's own columns counts, since loading a row again overwrites other people's edits."""
    if entity.name not in then.all_entities:
        return True
    was, is_now = then.all_entities[entity.name], now.all_entities[entity.name]
    # Switching mastering on or off changes where a field is stored, but not how it is read.
    compared = (was.input, entity) if was.is_mastered == is_now.is_mastered else (was, is_now)
    earlier, later = (_fields_among(each, sent) for each in compared)
    settings = {name for field in later.values() for name in SETTINGS_OF_KIND.get(field.kind, [])}
    if earlier.keys() != later.keys() or any(getattr(then.location, s) != getattr(now.location, s) for s in settings):
        return True
    # A code list that only grew needs no reload: a row with an unknown code was rejected, and is in the next delta
    # anyway. A contribution with one was accepted, so that does need it.
    return any(
        _rules(earlier[name]) != _rules(field)
        or not earlier[name].codes.items() <= field.codes.items()
        or (entity.is_certified and earlier[name].codes != field.codes)
        for name, field in later.items()
    )


def _fields_among(entity: Entity, folded_names: set[str]) -> dict[str, Field]:
    return {field.name: field for field in entity.fields if fold(field.name) in folded_names}


def _rules(field: Field) -> dict[str, Any]:
    return asdict(field) | {"help": None, "codes": None}
