"""A person's edit of a few records, which takes the same road as any load."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from django.db import transaction

from hub.batches.details import Details
from hub.batches.loads import open_load, submit_load
from hub.config.document import get_configuration
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.errors import Refused
from hub.models import Batch, Load, Location
from hub.records.erasure import Erasure
from hub.schema.values.lists import as_cell


class Edit(Details):
    kind = "edit"

    entity: str
    rows: list[dict[str, str]]
    only: Literal["create", "update"] | None = None


def submit_edit(
    location: Location,
    entity_name: str,
    rows: Sequence[Mapping[str, Any]],
    actor: str,
    only: Literal["create", "update"] | None = None,
    by_steward: bool = False,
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
        details = Edit(entity=entity.name, rows=cells, only=only, by_steward=by_steward)
        load = open_load(location, details, actor=actor, description=f"Edit of {entity.plural}", repair=True)
        return submit_load(load, configuration.job_for(entity.name), actor=actor, repair=True)


def stage(run: Run, staging: Staging) -> None:
    import polars as pl

    edit = Edit.of(run.load)
    rows = edit.rows
    cells = pl.DataFrame(rows, schema={name: pl.String for row in rows for name in row})
    part = staging.open_part(edit.entity, only=edit.only)
    if rows:
        part.add(cells.with_columns(line=pl.int_range(1, len(rows) + 1)))


def applied(run: Run) -> None:
    Edit.change(run.load, rows=[])


def erase(erasure: Erasure) -> set[int]:
    """Remove an erased record from the edits that are not applied yet, and give their loads."""
    waiting = Load.objects.of(erasure.location).filter(kind=Edit.kind, details__entity=erasure.entity.name)
    changed = set()
    for load in waiting.exclude(details__rows=[]):
        rows = Edit.of(load).rows
        keys = erasure.keys_in(load.batches.earliest("pk").pk)
        kept = [row for row in rows if {row.get("key"), row.get("email")}.isdisjoint(keys)]
        if kept != rows:
            Edit.change(load, rows=kept)
            changed.add(load.pk)
    return changed
