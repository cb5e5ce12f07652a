"""A person's edit of a few records, which takes the same road as any load."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction

from hub.batches.loads import open_load, submit_load
from hub.config.document import get_configuration
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.errors import Refused
from hub.models import Batch, Load, Location
from hub.records.erasure import Erasure
from hub.schema.values.lists import as_cell


def submit_edit(
    location: Location, entity_name: str, rows: Sequence[Mapping[str, Any]], actor: str, only: str | None = None
) -> Batch:
    """Each row has the key and only what changes: fields, `attributes.NAME`, `new_key` or `operation`.

    `only` is "create" or "update", for a form that must not meet a record which came or went meanwhile.
    """
    configuration = get_configuration(location)
    entity = configuration.entity(entity_name)
    cells = [{name: as_cell(value) for name, value in row.items()} for row in rows]
    if any("\0" in name + cell for row in cells for name, cell in row.items()):
        raise Refused("bad_text", "A value holds a NUL character, which cannot be stored. Remove it.")
    with transaction.atomic():
        details = {"entity": entity.name, "rows": cells, "only": only}
        load = open_load(
            location, "edit", actor=actor, description=f"Edit of {entity.plural}", details=details, repair=True
        )
        return submit_load(load, configuration.job_for(entity.name), actor=actor, repair=True)


def stage(run: Run, staging: Staging) -> None:
    import polars as pl

    rows = run.load.details["rows"]
    cells = pl.DataFrame(rows, schema={name: pl.String for row in rows for name in row})
    part = staging.open_part(run.load.details["entity"], only=run.load.details["only"])
    if rows:
        part.add(cells.with_columns(line=pl.int_range(1, len(rows) + 1)))


def applied(run: Run) -> None:
    Load.unscoped.filter(pk=run.load.pk).update(details={**run.load.details, "rows": []})


def erase(erasure: Erasure) -> set[int]:
    """Remove an erased record from the edits that are not applied yet, and give their loads."""
    waiting = Load.objects.of(erasure.location).filter(kind="edit", details__entity=erasure.entity.name)
    changed = set()
    for load in waiting.exclude(details__rows=[]):
        kept = [row for row in load.details["rows"] if {row.get("key"), row.get("email")}.isdisjoint(erasure.keys)]
        if kept != load.details["rows"]:
            load.details["rows"] = kept
            load.save(update_fields=["details"])
            changed.add(load.pk)
    return changed
