"""Checks the references of an entity to itself: none may close a circle, or name a row that was rejected."""

from collections.abc import Iterable
from dataclasses import dataclass

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import commas
from hub.engine import check
from hub.engine.input_table import InputTable
from hub.engine.plan import Plan
from hub.engine.state import Run, statements
from hub.records.circles import CIRCLE, SHOWN_STEPS, circles, path_in_words, with_descendants
from hub.records.references import drawn_table, ids_of
from hub.schema.entities import Entity
from hub.schema.fields import Field

_NONE_DRAWN = SQL("(SELECT NULL::text AS key, NULL::bigint AS id, false AS is_new WHERE false)")


@dataclass(frozen=True)
class Circle:
    row: int
    """Of the input rows that form the circle, the last."""
    id: int
    """That row's record."""
    path: str


def check_hierarchies(run: Run, table: InputTable, plan: Plan) -> None:
    """Take the faulty rows out of the plan. Their records keep their stored parents, which may close new circles."""
    fields = [field for field in table.sent_references if field in table.entity.hierarchies]
    while fields and plan.rows:
        _reject_orphans(run, table, plan, fields)
        if not (closed := next_circles(run, plan, fields)):
            return
        field, found = closed
        closes = f"The {field.name} would close a circle"
        messages = {circle.row: f"{closes}: {circle.path}. Give one of these another {field.name}." for circle in found}
        report_circles(run, plan, field, messages, "error", CIRCLE)
        table.has_errors = True


def next_circles(run: Run, plan: Plan, fields: Iterable[Field]) -> tuple[Field, list[Circle]] | None:
    """The first of these fields in which the plan would close a circle, with all of that field's circles."""
    own = (field for field in fields if field.target == plan.entity.name)
    return next(((field, found) for field in own if (found := _circles_in_plan(run, plan, field))), None)


def _circles_in_plan(run: Run, plan: Plan, field: Field) -> list[Circle]:
    changed = statements.compose(
        "changed_parents",
        plan=plan.name,
        table=Identifier(plan.entity.table),
        drawn=drawn_table(plan.entity.name) if plan.first_drawn_id else _NONE_DRAWN,
        planned=ids_of(field, "planned"),
        stored=ids_of(field, "stored"),
    )
    return find_circles(run, plan.entity, field, changed)


def report_circles(run: Run, plan: Plan, field: Field, messages: dict[int, str], level: str, code: str) -> None:
    """Take these rows out of the plan, each with its message."""
    given = {"entity": plan.entity.name, "field": field.name, "level": level, "code": code}
    run.sql("report_circles", given | {"rows": list(messages), "messages": list(messages.values())}, plan=plan.name)


def find_circles(run: Run, entity: Entity, field: Field, changed: Composable) -> list[Circle]:
    """The circles that new parents would close. `changed` selects `id`, `key`, `parents` and the input's `row`."""
    table = Identifier(entity.table)
    parts = {"changed": changed, "table": table, "parents": ids_of(field, "stored")}
    children, parents, rows = run.sql("read_ancestors", **parts).fetchone()
    row_of = {child: row for child, row in zip(children, rows, strict=True) if row is not None}
    closing: dict[int, list[int]] = {}
    for ids in circles(zip(children, parents, strict=True)):
        if closing.keys().isdisjoint(ids) and (moved := [id for id in ids if id in row_of]):
            last = ids.index(max(moved, key=row_of.__getitem__))
            closing[ids[last]] = ids[last:] + ids[:last]
    if not closing:
        return []
    shown = [id for ids in closing.values() for id in ids[:SHOWN_STEPS]]
    keys = dict(run.sql("keys_in_circles", {"ids": shown}, changed=changed, table=table).fetchall())
    return [Circle(row_of[id], id, path_in_words(ids, keys)) for id, ids in closing.items()]


def _reject_orphans(run: Run, table: InputTable, plan: Plan, fields: list[Field]) -> None:
    """Reject the rows below a new record whose own row is rejected, at any depth."""
    if not (table.has_errors and table.first_drawn_id):
        return
    entity = table.entity
    named = commas(SQL("({}, {})").format(field.name, ids_of(field, "planned")) for field in fields)
    parts = {"plan": plan.name, "drawn": drawn_table(entity.name), "named": named}
    if lost := [id for (id,) in run.sql("find_lost_parents", table=Identifier(entity.table), **parts)]:
        lost = list(with_descendants(lost, run.sql("read_new_parents", **parts)))
        check.reject(run, table, "reject_orphans", {"lost": lost}, **parts)
        check.drop_rejected(run, table, plan.name)
