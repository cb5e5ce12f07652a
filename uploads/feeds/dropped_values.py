"""Clears the values that a feed once delivered and no longer does, as when its file loses a column.

A value that someone else wrote is never cleared.
"""

from psycopg.sql import SQL, Composable, Identifier

from hub.engine.input_table import InputTable
from hub.engine.part import Part
from hub.schema.fields import ATTRIBUTE
from uploads.feeds.baseline import Baseline, statements
from uploads.feeds.past import history_item


def dropped_items(baseline: Baseline, part: Part) -> list[str]:
    """The fields and attributes that the feed has sent before, and that a row of this file can lack."""
    sent, mapping = baseline.past.items_sent(baseline.entity), part.details["mapping"]
    # A JSON record can leave out any name. But under these two settings, that looks like a cell which they keep.
    if part.details.get("has_gaps") and not (mapping.get("missing") or mapping.get("blank") == "keep"):
        return sorted(sent)
    return sorted(sent - {history_item(baseline.entity, target) for target in part.columns})


def clear_dropped(baseline: Baseline, table: InputTable, items: list[str]) -> None:
    """Make the staged rows clear these items, where they lack one and the stored value is the feed's own."""
    entity = baseline.entity
    for item in items:
        lacks: Composable
        if item.startswith(ATTRIBUTE):
            name, sent = item.removeprefix(ATTRIBUTE), {"attributes"}
            sent |= {name} & {field.name for field in entity.declared}
            lacks = SQL("(incoming.attributes ? %(name)s) IS NOT TRUE")
            clear = SQL("attributes = coalesce(attributes, '{}') || jsonb_build_object(%(name)s::text, NULL)")
        else:
            name = entity.named(item)
            sent = {name}
            lacks, clear = (SQL(text).format(Identifier(name)) for text in ("incoming.{} IS NULL", "{} = ''"))
        parts = {"input": table.name, "lacks": lacks, "clear": clear, "wrote_it": wrote_it(SQL("%(item)s::text"))}
        if baseline.sql("clear_dropped", parts, item=item, name=name, **baseline.past.writers).rowcount:
            table.sent |= sent


def wrote_it(item: Composable) -> Composable:
    """Whether the feed was the last to write this item of `record`, which has `id` and `created_batch_id`."""
    return statements.compose("wrote_it", item=item)
