"""Notices a new record that is probably a stored one under another key, such as `417` beside `00417`."""

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.domains import HUB
from hub.db.statements import execute
from hub.engine.check import BYTES_A_PROBE
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.state import Run, hashed_joins, statements
from hub.records.read import owned
from hub.schema.entities import Entity

PROBES_A_KEY = 25
"""About how many index probes it takes to find every spelling of one key."""
FEWEST_FOR_A_PATTERN = 2


def note_twins(run: Run, table: InputTable, effects: Effects) -> None:
    """Warn of each such record. If they are at least half of the new ones, hold the batch: its keys look mangled."""
    entity, created = table.entity, effects.counts[table.entity.name].created
    if not (created and table.had_records and entity.history_name in effects.created_ids):
        return
    first, last = effects.created_ids[entity.history_name]
    parts: dict[str, Composable] = {
        "table": Identifier(entity.table),
        "owned": owned(run.location, entity, "stored"),
        "loose": statements.compose("loose_key"),
        "sender": SQL("publisher" if entity.keyed_by_publisher else "''"),
    }
    same_sender = SQL("stored.publisher = spelling.sender" if entity.keyed_by_publisher else "true")
    earlier = _earlier_keys(entity, created, same_sender, parts)
    # The rows of `hub` are never matched, and name mastered records by their own keys.
    if entity.is_mastered and _has_rows_of_hub(table):
        records = run.configuration.all_entities[entity.name]
        own = {
            "table": Identifier(records.table),
            "owned": owned(run.location, records, "stored"),
            "sender": Literal(HUB),
        }
        is_hub = SQL("spelling.sender = {}").format(HUB)
        earlier += SQL(" UNION ALL ") + _earlier_keys(records, created, is_hub, parts | own)
    values = {"entity": entity.name, "history_name": entity.history_name, "first": first, "last": last}
    with hashed_joins():
        twins = run.sql("note_twins", values, input=table.name, earlier=earlier, **parts).rowcount
    if twins >= FEWEST_FOR_A_PATTERN and 2 * twins >= created and "continuous" not in run.load.details:
        run.hold(
            "too_many_twins",
            f"{twins:,} of the {created:,} new {entity.plural} seem to be stored already, under another key. "
            "Correct the file's keys, or approve it if these really are other records.",
        )


def _has_rows_of_hub(table: InputTable) -> bool:
    return bool(execute(SQL("SELECT FROM {} WHERE publisher = {} LIMIT 1").format(table.name, HUB)).rowcount)


def _earlier_keys(entity: Entity, created: int, same_sender: Composable, parts: dict[str, Composable]) -> Composable:
    """A SELECT of the stored keys that the created ones are compared with."""
    (size,) = execute("SELECT pg_relation_size(%(table)s)", {"table": entity.table}).fetchone()
    name = "other_spellings" if created * PROBES_A_KEY * BYTES_A_PROBE < size else "earlier_keys"
    earlier = statements.compose(name, same_sender=same_sender, **parts)
    # Among contributions, matching finds those with the same value.
    if (source := entity.field["key"].computed_from) and not entity.is_certified:
        column = Identifier(str(entity.field[source].column))
        earlier += statements.compose("keys_by_value", column=column, field=Literal(source), **parts)
    return earlier
