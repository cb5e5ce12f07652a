"""A person's edit of a few records, which takes the same road as any load."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from django.db import transaction

from hub.batches.details import Details
from hub.batches.loads import open_load, submit_load
from hub.config.document import get_configuration
from hub.engine.erased_rows import ErasedRows
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.errors import Refused
from hub.golden.reading.find import find_golden
from hub.models import Batch, Load, Location
from hub.records.erasure import Erasure
from hub.records.read import record_json
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE
from hub.schema.header_names import GOLDEN_ID
from hub.schema.values.lists import as_cell


class Edit(Details):
    kind = "edit"

    entity: str
    rows: list[dict[str, str]]
    only: Literal["create", "update"] | None = None
    seen: dict[str, str] = {}
    """For the update of one record: what the edited fields held when it was saved."""


def submit_edit(
    location: Location,
    entity_name: str,
    rows: Sequence[Mapping[str, Any]],
    actor: str,
    only: Literal["create", "update"] | None = None,
    by_steward: bool = False,
    preview: bool = False,
) -> Batch:
    """Each row has the key and only what changes: fields, `attributes.NAME`, `new_key` or `operation`.

    `only` is "create" or "update", for a form that must not meet a record which came or went meanwhile.
    """
    configuration = get_configuration(location)
    entity = configuration.entity(entity_name)
    cells = [{name: as_cell(value) for name, value in row.items()} for row in rows]
    if any("\0" in name + cell for row in cells for name, cell in row.items()):
        raise Refused("bad_text", "A value holds a NUL character, which cannot be stored. Remove it.")
    seen = _present(location, entity, cells[0]) if only == "update" and len(cells) == 1 else {}
    with transaction.atomic():
        details = Edit(entity=entity.name, rows=cells, only=only, seen=seen, by_steward=by_steward)
        load = open_load(location, details, actor=actor, description=f"Edit of {entity.plural}", repair=True)
        return submit_load(load, configuration.job_for(entity.name), actor=actor, preview=preview, repair=True)


def stage(run: Run, staging: Staging) -> None:
    import polars as pl

    edit = Edit.of(run.load)
    rows = edit.rows
    cells = pl.DataFrame(rows, schema={name: pl.String for row in rows for name in row})
    part = staging.open_part(edit.entity, only=edit.only)
    if rows:
        faults = pl.DataFrame(list(_overtaken(run, edit)), ["row", "column", "code", "message"], orient="row")
        part.add(cells.with_columns(line=pl.int_range(1, len(rows) + 1)), faults=faults)


def _overtaken(run: Run, edit: Edit) -> Iterator[tuple[int, str, str, str]]:
    """An edit may wait in its queue. It does not overwrite a value that has come since, and that nobody has seen."""
    row = edit.rows[0]
    present = _present(run.location, run.configuration.entity(edit.entity), row) if edit.seen else {}
    for name, value in present.items():
        if change := unseen_change(edit.seen.get(name), value, row[name]):
            yield 0, name, "edited_meanwhile", f"{change} after you saved. Edit it again to replace that."


def unseen_change(seen: str | None, present: str, wanted: str) -> str | None:
    """What someone else did to a field, if an edit would overwrite it.

    The form asks this for the time that it was open, and the batch for the time that it was queued.
    """
    if present in (seen, wanted):
        return None
    return f"Someone changed this to '{present}'" if present else "Someone cleared this"


def _present(location: Location, entity: Entity, row: Mapping[str, str]) -> dict[str, str]:
    """What the stored record holds in the fields of a row. Nothing if that record is gone."""
    if golden_id := row.get(ATTRIBUTE + GOLDEN_ID):
        goldens = find_golden(location, entity.name, golden_id=golden_id)
        found = [{"attributes": golden.values} for golden in goldens]
    else:
        ids = entity.records(location).filter(key=row.get("key")).values_list("pk", flat=True)
        found = record_json(location, entity, list(ids))
    for stored in found:
        values = stored | {ATTRIBUTE + name: value for name, value in (stored.get("attributes") or {}).items()}
        names = row.keys() - {"key", "new_key", ATTRIBUTE + GOLDEN_ID}
        return {name: as_cell(values.get(name, values.get(ATTRIBUTE + name))) for name in names}
    return {}


def applied(run: Run) -> None:
    Edit.change(run.load, rows=[], seen={})


def erase(erasure: Erasure) -> set[int]:
    """Remove an erased record from the edits that are not applied yet, and give their loads.

    The rows that wait under an erased key are stored in the same way.
    """
    kinds = (Edit.kind, ErasedRows.kind)
    waiting = Load.objects.of(erasure.location).filter(kind__in=kinds, details__entity=erasure.entity.name)
    changed = set()
    for load in waiting.exclude(details__rows=[]):
        rows = Edit.of(load).rows
        keys = erasure.keys_in(load.batches.earliest("pk").pk)
        kept = [row for row in rows if {row.get("key"), row.get("new_key"), row.get("email")}.isdisjoint(keys)]
        if kept != rows:
            Edit.change(load, rows=kept, seen={})
            changed.add(load.pk)
    return changed
