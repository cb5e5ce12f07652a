"""Makes plain records follow the mastered records that they refer to, through merges and splits.

Golden records need none of this, because certification looks their references up again.
"""

from collections.abc import Iterator

from psycopg.sql import SQL, Composable, Identifier

from hub.db.statements import Statements, execute
from hub.engine.effects import Effects
from hub.engine.moves import take_strays_off_lists
from hub.engine.referrers import set_ids
from hub.engine.state import Run, hashed_joins
from hub.mastering.cells import golden_of_key, record_of_key
from hub.records.read import owned
from hub.records.references import ids_of
from hub.schema.entities import Entity, referring_to
from hub.schema.fields import Field

statements = Statements(__file__)


def follow(run: Run, written: Entity) -> Effects:
    """Update the references whose two ends have both been written, now that `written` has."""
    effects = Effects()
    # A split can part an event from its sources. That shows only once both its site and its sources have followed.
    checks_lists = bool(written.at_same_site) and not written.input.is_certified
    followed: list[int] = []
    for target, referrers in _followers(run, written):
        effects += _follow(run, target, referrers, followed if checks_lists else None)
    if followed:
        effects += take_strays_off_lists(run, written, SQL("SELECT unnest({}::bigint[]) AS id").format(followed))
    return effects


def _followers(run: Run, written: Entity) -> Iterator[tuple[Entity, list[tuple[Entity, Field]]]]:
    """Each mastered entity, with the references to it that can be updated now that `written` is written.

    That takes both ends of a reference, so these are the references of which `written` is the end that runs last.
    """
    order = run.queue_entities
    done = order[: order.index(written) + 1]
    for target in (entity for entity in done if entity.is_mastered):
        plain = (entity for entity in done if not entity.input.is_certified and written in (entity, target))
        if referrers := referring_to(target, plain):
            yield target, referrers


@hashed_joins()
def _follow(run: Run, target: Entity, referrers: list[tuple[Entity, Field]], followed: list[int] | None) -> Effects:
    """Adds to `followed` the ids of the events that referred to a record which was merged or split."""
    values = {**run.values, "target": target.name, "undone": run.batch.undoes_id}
    record, successor = (record_of_key(run.location, target, SQL(key)) for key in ("held.key", "successor.key"))
    effects = Effects()
    if statements.run("find_left", values, record=record, successor=successor).rowcount:
        key = SQL("(SELECT key FROM {} WHERE id = items.target_id)").format(Identifier(target.table))
        for entity, field in referrers:
            statements.run(
                "plan_moves",
                values | {"entity": entity.name, "field": field.name},
                table=Identifier(entity.table),
                ids=ids_of(field, "referrer"),
                refers=_refers(run, entity, field),
                record=record,
                golden=golden_of_key(run.location, target.name, key),
            )
            effects += _move(run, entity, field)
            if followed is not None and entity.at_same_site:
                followed += [id for (id,) in execute("SELECT id FROM mastering_moves")]
            execute("DROP TABLE mastering_moves")
    execute("DROP TABLE mastering_left")
    return effects


def _refers(run: Run, entity: Entity, field: Field) -> Composable:
    if field.column and not field.many:
        return SQL("{} = ANY (ARRAY(SELECT record_id FROM mastering_left))").format(
            Identifier("referrer", field.column)
        )
    return SQL("{} AND (SELECT bool_or(id IN (SELECT record_id FROM mastering_left)) FROM unnest({}) AS id)").format(
        owned(run.location, entity, "referrer"), ids_of(field, "referrer")
    )


def _move(run: Run, entity: Entity, field: Field) -> Effects:
    effects = set_ids(run, entity, field, Identifier("mastering_moves"))
    changes = effects.field_changes.get(entity.name, {})
    count = sum(change.changed for change in changes.values())
    if count:
        noun = entity.name if count == 1 else entity.plural
        message = f"{count:,} {noun} moved with the {field.target} that was merged or split."
        run.note("info", "moved_along", message, entity=entity.name, column=field.name)
    return effects
