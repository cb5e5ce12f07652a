"""The changes of a batch that was rolled back: listing them while it runs, and reading them afterwards."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import Q
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.batches.changes import shown_change
from hub.db.statements import Statements, commas
from hub.models import Batch, PreviewedChange, PreviewedCreates
from hub.records.read import document, in_scope
from hub.schema.entities import Entity

statements = Statements(__file__)

PAGE = PreviewedCreates.PAGE


def created_documents(batch: Batch, entity: Entity, first: Composable, last: Composable) -> Composable:
    """A SELECT of the records that a running batch has created between two ids, without those ids."""
    # Golden records are named by a contribution's key, since a new one gets another id when the preview is approved.
    columns = document(entity, "record", by_link=True)
    return SQL(
        "SELECT publisher, {} FROM {} AS record WHERE id BETWEEN {} AND {} AND created_batch_id = {} AND {}"
    ).format(columns, Identifier(entity.table), first, last, Literal(batch.pk), in_scope(entity))


def pages_of_creates(batch: Batch, entity: Entity, ids: tuple[int, int]) -> Composable:
    """A SELECT of `entity` and `columns`, for `PreviewedCreates`."""
    names = ["publisher", *(field.name for field in entity.columns), "attributes"]
    return statements.compose(
        "pages_of_creates",
        entity=Literal(entity.name),
        first=Literal(ids[0]),
        last=Literal(ids[1]),
        page=Literal(PAGE),
        columns=commas(SQL("json_agg({0}) AS {0}").format(Identifier(name)) for name in names),
        documents=created_documents(batch, entity, SQL("page_start"), SQL("page_start + {}").format(Literal(PAGE - 1))),
    )


def previewed_changes(
    batch: Batch,
    entities: dict[str, Entity],
    after: tuple[int, int],
    limit: int,
    only: str | None,
    operation: str | None,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The changes, each with its cursor: first the creates, then the others. The caller takes at most `limit`."""
    section, last = after
    wanted = Q(batch=batch, **({"entity": only} if only else {}))
    if section == 0 and operation in (None, "create"):
        pages = PreviewedCreates.objects.of(batch.location).filter(wanted).order_by("position")
        number = last // PAGE - 1
        while page := pages.filter(position__gt=number).first():
            number = page.position
            for position, record in enumerate(_records(page), number * PAGE):
                if position > last:
                    key, publisher = record["key"], record.pop("publisher")
                    yield (
                        f"0-{position}",
                        shown_change(entities[page.entity], key, "create", publisher, None, json.dumps(record)),
                    )
    rows = PreviewedChange.objects.of(batch.location).filter(wanted, position__gt=last if section else 0)
    for row in (rows.filter(operation=operation) if operation else rows).order_by("position")[:limit]:
        entity = entities[row.entity].input if row.operation in ("link", "request") else entities[row.entity]
        change = shown_change(entity, row.key, row.operation, row.publisher, row.before, row.after)
        yield f"1-{row.position}", change


def _records(page: PreviewedCreates) -> Iterator[dict[str, Any]]:
    columns = json.loads(page.columns)
    return (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
