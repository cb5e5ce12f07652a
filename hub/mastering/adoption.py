"""Switches mastering on for an entity that has records. They become contributions of `hub`, and none of them changes.

Everything is dated to the batches that wrote the records, so those batches can still be undone.
"""

from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.document import Configuration, get_configuration
from hub.db.statements import Statements
from hub.engine.state import hashed_joins
from hub.errors import WrongState
from hub.mastering import cells
from hub.models import Batch, Location, MasteredKey
from hub.records.read import owned
from hub.records.references import each_item
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field

statements = Statements(__file__)


@hashed_joins()
def adopt_records(location: Location, old: Configuration, new: Configuration) -> None:
    """Call this while no batch of the location runs, and have each entity certified afterwards."""
    changed = [entity for entity in new.all_entities.values() if entity.is_mastered != _is_mastered(old, entity.name)]
    for entity in changed:
        _refuse_while_batches_wait(location, old, entity)
    adoptions = [Adoption(location, new, entity) for entity in changed if entity.is_mastered]
    # Records may refer to those of a later entity, so all get their golden ids first.
    for adoption in adoptions:
        adoption.draw_ids()
    for adoption in adoptions:
        adoption.store()


def _is_mastered(configuration: Configuration, name: str) -> bool:
    return name in configuration.all_entities and configuration.all_entities[name].is_mastered


def _refuse_while_batches_wait(location: Location, old: Configuration, entity: Entity) -> None:
    """Golden records that refer to the entity hold the wrong kind of id until they are certified again."""
    referrers = (each.input for each in old.all_entities.values() if each.name != entity.name)
    if any(field.target == entity.name for each in referrers if each.is_certified for field in each.fields):
        waiting = Batch.objects.of(location).filter(queue__name=old.queue_of[entity.name], status__in=Batch.UNFINISHED)
        if batch := waiting.first():
            message = f"Batch {batch.pk} has yet to run. Change how {entity.plural} are mastered once it has."
            raise WrongState("batches_waiting", message)


class Adoption:
    def __init__(self, location: Location, configuration: Configuration, entity: Entity) -> None:
        self.location, self.configuration, self.entity = location, configuration, entity
        self.adopted = Identifier(f"adopted_{list(configuration.all_entities).index(entity.name)}")
        self.was_mastered = MasteredKey.objects.of(location).filter(domain=entity.name).exists()

    def draw_ids(self) -> None:
        if self.was_mastered:
            self._sql("end_deleted_meanwhile", record=cells.record_of_key(self.location, self.entity, SQL("held.key")))
        self._sql("adopt_keys", cells=cells.record_cells(self.entity, "record"))

    def store(self) -> None:
        entity = self.entity
        names = {str(field.column): field.name for field in entity.columns[1:]}
        names |= {ATTRIBUTE + name: ATTRIBUTE + name for name in names.values()}
        field_of = SQL("coalesce({} ->> item, substr(item, {}))").format(
            cells.json_object((item, Literal(name)) for item, name in names.items()), len(ATTRIBUTE) + 1
        )
        if self.was_mastered:
            values = self._resolved(SQL("sent"))
            since = Literal(self._last_mastered_batch())
            self._sql(
                "override_changed_meanwhile", cells=cells.record_cells(entity, "record"), values=values, since=since
            )
        delivered = import_string(settings.ASSAY_DELIVERED_KEYS)(self.location, self.configuration, entity)
        self._sql("adopt_contributions", delivered=delivered, field_of=field_of, values=self._resolved(SQL("sent")))
        # A record that has been deleted is known by the key that the history has for it.
        past = SQL("{} || {}").format(*(cells.record_cells(entity, "record", as_of) for as_of in (0, None)))
        self._sql("adopt_history", field_of=field_of, cells=past)

    def _resolved(self, sent: Composable) -> Composable:
        """A contribution's attributes as its link holds them, with ids for keys."""
        references = [field for field in self.entity.fields if field.target]
        ids = cells.json_object((field.name, self._ids(field, cells.member(sent, field))) for field in references)
        return SQL("jsonb_strip_nulls({} || {})").format(sent, ids)

    def _ids(self, field: Field, cell: Composable) -> Composable:
        target = self.configuration.all_entities[str(field.target)]

        def id_of(key: Composable) -> Composable:
            if target.is_mastered:
                return SQL("{}::text").format(cells.golden_of_key(self.location, target.name, key))
            if target.is_certified:
                return SQL("substr({}, length('hub:') + 1)").format(key)
            return key

        return each_item(field, cell, id_of)

    def _last_mastered_batch(self) -> int:
        version = self.configuration.version - 1
        while version and not _is_mastered(get_configuration(self.location, version), self.entity.name):
            version -= 1
        batches = Batch.objects.of(self.location).filter(configuration_version__lte=version, status__in=Batch.APPLIED)
        batches = batches.filter(queue__name=self.configuration.queue_of[self.entity.name])
        return batches.order_by("-pk").values_list("pk", flat=True).first() or 0

    def _sql(self, name: str, **parts: Composable) -> Any:
        entity = self.entity
        values = {"location": self.location.pk, "domain": entity.name, "history": entity.input.history_name}
        return statements.run(
            name,
            values | {"was_mastered": self.was_mastered},
            adopted=self.adopted,
            table=Identifier(entity.table),
            owned=owned(self.location, entity, "record"),
            **parts,
        )
