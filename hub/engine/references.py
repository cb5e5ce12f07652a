"""Turns the keys in an input table's references into ids, and rejects the rows that name nothing usable."""

from collections.abc import Mapping

from psycopg.sql import NULL, SQL, Composable, Identifier, Literal

from hub.db.statements import execute
from hub.engine import check
from hub.engine.input_table import InputTable
from hub.engine.state import Run, statements
from hub.records.look_up import look_up_id
from hub.records.references import as_attribute, drawn_table
from hub.schema.entities import Entity
from hub.schema.fields import ITEM_SEPARATOR, Field

_AFTER_SENDER = Literal("\x1e")
_NONE_RETURNING = SQL("(SELECT NULL::text AS key, NULL::bigint AS id WHERE false)")
_NO_RENAMES = SQL("(SELECT NULL::text AS key, NULL::text AS new_key WHERE false)")


def sent_cell(field: Field) -> Composable:
    """The cell of a reference in the row `incoming`. For a domain it starts with the publisher, whose keys it uses."""
    if field.column:
        return Identifier("incoming", field.name)
    cell = SQL("(incoming.attributes ->> {})").format(field.name)
    if field.to_domain:
        sender = SQL("coalesce(incoming.publisher, %(publisher)s, '')")
        return SQL("(CASE WHEN strpos({0}, {1}) > 0 THEN {0} ELSE {2} || {1} || {0} END)").format(
            cell, _AFTER_SENDER, sender
        )
    return cell


def keep_senders(run: Run, table: InputTable, rows: Identifier) -> None:
    """Write the sender into each cell that names a domain's record. A combined row has only its last publisher."""
    for field in table.sent_references:
        if field.to_domain:
            run.sql("keep_sender", {"field": field.name}, rows=rows, sent=sent_cell(field))


def resolve_references(run: Run, table: InputTable, tables: Mapping[str, InputTable]) -> None:
    """`tables` has all the batch's input tables, which may create or rename what a reference names."""
    for field in table.sent_references:
        target, targets = run.configuration.all_entities[str(field.target)], tables.get(str(field.target))
        targets = targets if targets and targets.copied and not field.to_domain else None
        has_renames = targets is not None and "new_key" in targets.sent
        # A list may name one record twice: by both its keys, or by the keys of two publishers.
        once = SQL("DISTINCT" if has_renames or field.to_domain else "")
        ids = SQL("array_agg({} id) FILTER (WHERE id IS NOT NULL)").format(once)
        parts = {"resolved": table.resolved(field), "sent": sent_cell(field)}
        # A bad landed row is rejected by itself, so its record stays usable.
        is_landed = targets is not None and targets.repeats == "combine"
        run.sql("split_references", input=table.name, **parts, **_splitting(field))
        run.sql(
            "resolve_references",
            {"target": target.name, "shares_rejection": not (field.is_ahead or field.to_domain or is_landed)},
            resolved=table.resolved(field),
            renames=targets.beside("renames") if targets and has_renames and not field.is_ahead else _NO_RENAMES,
            ids=ids,
            attribute=SQL("NULL") if field.column else as_attribute(field, ids),
            time_zone=Identifier("target", target.zone_field) if field.column and target.zone_field else SQL("NULL"),
            site=SQL("target.site_id" if field.column and target.belongs_to else "NULL::bigint"),
            **_finding(run, table, field, target, targets),
        )
        given = {"field": field.name, "target": target.name, "is_list": field.many, "to_domain": field.to_domain}
        check.reject(run, table, "reject_references", given, **parts)
        if field.to_domain:
            given |= {"entity": table.entity.name}
            run.sql("note_quarantined_targets", given, input=table.name, **parts)


def _splitting(field: Field) -> dict[str, Composable]:
    """The sender of the cell `sent`, and a table of its keys with their positions."""
    sender: Composable = NULL
    cell: Composable = SQL("sent")
    if field.to_domain:
        sender = SQL("NULLIF(split_part(sent, {}, 1), '')").format(_AFTER_SENDER)
        cell = SQL("split_part(sent, {}, 2)").format(_AFTER_SENDER)
    if not field.many:
        return {"sender": sender, "keys": SQL("(SELECT {}, 1)").format(cell)}
    keys = (
        SQL("string_to_array(sent, {})").format(ITEM_SEPARATOR) if field.column else SQL("hub_items({})").format(cell)
    )
    return {"sender": sender, "keys": SQL("unnest({}) WITH ORDINALITY").format(keys)}


def _finding(
    run: Run, table: InputTable, field: Field, target: Entity, targets: InputTable | None
) -> dict[str, Composable]:
    """The joins that find the record of `item.key`, and the expression of its id."""
    if field.to_domain:
        named = look_up_id(run.location, run.configuration, field, SQL("item.sender"), SQL("item.key"))
        return {"find_target": SQL("LEFT JOIN LATERAL ({}) AS target ON true").format(named), "id": SQL("target.id")}
    stored = check.find_stored(run, table, target, "target", SQL("coalesce(renamed.new_key, item.key)"))
    if not (field.is_ahead and targets):
        return {"find_target": stored, "id": SQL("target.id")}
    _draw_ids(run, table, targets)
    drawn = SQL("{} LEFT JOIN {} AS drawn ON drawn.key = item.key").format(stored, drawn_table(target.name))
    return {"find_target": drawn, "id": SQL("coalesce(target.id, drawn.id)")}


def _draw_ids(run: Run, table: InputTable, targets: InputTable) -> None:
    """Give an id to each named record that `targets` is about to create, so that rows can come in any order."""
    entity, drawn = targets.entity, ensure_drawn_table(targets.entity.name)
    given = {"target": entity.name, "history": entity.history_name, "sequence": entity.id_sequence}
    parts = {"targets": targets.name, "drawn": drawn}
    if "new_key" in targets.sent:
        stored = check.find_stored(run, targets, entity, "stored", SQL("incoming.key"))
        holder = check.find_stored(run, targets, entity, "holder", SQL("incoming.new_key"))
        run.sql("draw_renamed", given, **parts, find_stored=stored, find_holder=holder)
    targets.first_drawn_id = targets.first_drawn_id or execute("SELECT nextval(%(sequence)s)", given).fetchone()[0]
    stored = check.find_stored(run, table, entity, "stored", SQL("named.key"))
    run.sql("draw_ids", given, **parts, find_stored=stored, returning=targets.returning or _NONE_RETURNING)


def forget_written(table: InputTable) -> None:
    """Drop the drawn ids of records that are stored by now. A later round may give their keys to other records."""
    if table.first_drawn_id:
        written = SQL("DELETE FROM {} AS drawn WHERE (SELECT true FROM {} WHERE id = drawn.id)")
        execute(written.format(drawn_table(table.entity.name), Identifier(table.entity.table)))


def ensure_drawn_table(entity: str, indexed: bool = False) -> Identifier:
    drawn = drawn_table(entity)
    statements.run("create_drawn", drawn=drawn)
    if indexed:
        execute(SQL("CREATE INDEX IF NOT EXISTS {} ON {} (id)").format(Identifier(f"batch_ids_{entity}"), drawn))
    return drawn
