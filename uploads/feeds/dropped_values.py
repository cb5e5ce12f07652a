"""Clears the values that a feed once delivered and no longer does, as when its file loses a column.

A value that someone else wrote is never cleared.
"""

from psycopg.sql import SQL, Composable, Identifier

from hub.engine.part import Part
from hub.schema.fields import ATTRIBUTE
from uploads.feeds.baseline import Baseline, statements
from uploads.feeds.past import history_item

# How an input row lacks a value, and how it is made to clear it.
COLUMN_SQL = ("incoming.{column} IS NULL", "{column} = ''")
ATTRIBUTE_SQL = (
    "(incoming.attributes ? %(name)s) IS NOT TRUE",
    "attributes = coalesce(attributes, '{{}}') || jsonb_build_object(%(name)s::text, NULL)",
)


def dropped_items(baseline: Baseline, part: Part) -> list[str]:
    """The fields and attributes that the feed has sent before, and that a row of this file can lack."""
    sent, mapping = baseline.past.items_sent(baseline.entity), part.details["mapping"]
    # A JSON record can leave out any name. Under `missing` or `blank = "keep"`, though, that cannot be told from a cell
    # which the mapping says to leave alone.
    if part.details["has_gaps"] and not (mapping.get("missing") or mapping.get("blank") == "keep"):
        return sorted(sent)
    return sorted(sent - _items_of(part))


def clear_dropped(baseline: Baseline, part: Part, items: list[str]) -> None:
    """Make the staged rows clear these items, where they lack one and the stored value is the feed's own."""
    entity, table = baseline.entity, part.table
    for item in items:
        is_attribute = item.startswith(ATTRIBUTE)
        name = item.removeprefix(ATTRIBUTE) if is_attribute else entity.named(item)
        lacks, clear = (
            SQL(text).format(column=Identifier(name)) for text in (ATTRIBUTE_SQL if is_attribute else COLUMN_SQL)
        )
        parts = {"input": table.name, "lacks": lacks, "clear": clear, "wrote_it": wrote_it(SQL("%(item)s::text"))}
        if not baseline.sql("clear_dropped", parts, item=item, name=name, **baseline.past.writers).rowcount:
            continue
        is_field = not is_attribute or any(field.name == name for field in entity.declared)
        table.sent.update([name] if is_field else [], ["attributes"] if is_attribute else [])
        if item not in _items_of(part):
            message = f"The file no longer has a column for '{name}', so the values that this feed wrote are cleared."
            baseline.run.note("warning", "column_dropped", message, entity=entity.name, column=name)
            # An undeclared attribute is only a copy of the file's column, so clearing it does not count towards
            # `max_cleared`.
            if not is_field:
                table.free_to_clear.add(item)


def _items_of(part: Part) -> set[str]:
    return {history_item(part.entity, target) for target in part.columns}


def wrote_it(item: Composable) -> Composable:
    """Whether the feed was the last to write this item of `record`, which has `id` and `created_batch_id`."""
    return statements.compose("wrote_it", item=item)
