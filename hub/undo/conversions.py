"""Lets an undo see past later conversions, which changed only the form of the values that a batch wrote."""

import json

from psycopg.sql import SQL, Identifier

from hub.config.document import get_configuration
from hub.conversion import KIND
from hub.db.statements import Statements
from hub.engine import apply
from hub.engine.effects import Effects
from hub.engine.outcome import CONFLICT
from hub.engine.state import Run
from hub.models import Batch
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE
from hub.schema.header_names import declared_as, is_set_aside

statements = Statements(__file__)


class LaterConversions:
    """The conversions of one entity that ran after the batch that is being undone."""

    def __init__(self, run: Run, undone: Batch, entity: Entity) -> None:
        self.run, self.undone, self.entity = run, undone, entity
        later = Batch.objects.of(run.location).filter(pk__gt=undone.pk, status__in=Batch.APPLIED)
        self._conversions = list(later.filter(load__kind=KIND, field_changes__has_key=entity.name))
        self.harmless: list[int] = [batch.pk for batch in self._conversions]
        """The later batches that left no value of their own: conversions, and what has been undone in full."""
        if self._conversions:
            self.harmless += _cancelled_out(list(later.filter(undoes__gt=undone.pk).order_by("-pk")))

    def revert(self, table: Identifier) -> Effects:
        """Turn converted values back into the text that the batch wrote, unless other work has changed them too."""
        if not self._conversions:
            return Effects()
        values = {"undone": self.undone.pk, "history": self.entity.history_name, "harmless": self.harmless}
        statements.run(
            "plan_unconverted",
            values | {"fields": json.dumps(self._fields())},
            plan=table,
            table=Identifier(self.entity.table),
            publisher=SQL("stored.publisher" if self.entity.keyed_by_publisher else "NULL::text"),
        )
        return Effects(written=apply.update_attributes(self.run, self.entity, SQL("TABLE {}").format(table)).written)

    def tidy_history(self) -> None:
        """Drop from the undo's history each value that was turned back into text and then converted again."""
        if self._conversions:
            statements.run("drop_unchanged_items", self.run.values | {"history": self.entity.history_name})

    def _fields(self) -> dict[str, str]:
        """For each attribute that those batches changed, the declared field that it holds a value for."""
        name = self.entity.name
        changes = (
            Batch.objects.of(self.run.location).filter(pk__in=self.harmless).values_list("field_changes", flat=True)
        )
        attributes = {shown.removeprefix(ATTRIBUTE) for changed in changes for shown in changed.get(name, ())}
        fields = {}
        for batch in self._conversions:
            entity = get_configuration(self.run.location, batch.configuration_version).all_entities[name].input
            for attribute in attributes:
                set_aside = (field.name for field in entity.declared if is_set_aside(attribute, field))
                if converted_for := declared_as(entity, attribute) or next(set_aside, None):
                    fields[ATTRIBUTE + attribute] = converted_for
        return fields


def _cancelled_out(undos: list[Batch]) -> list[int]:
    """The ids of batches that were undone in full, and of their undos. `undos` has the newest first."""
    pairs: list[int] = []
    for undo in undos:
        is_whole = all(cause["code"] not in (CONFLICT, "rejected_by_hook") for cause in undo.causes)
        if undo.undoes_id and is_whole and undo.pk not in pairs:
            pairs += [undo.pk, undo.undoes_id]
    return pairs
