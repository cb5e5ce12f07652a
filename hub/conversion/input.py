"""Starts the conversions that a new configuration needs, and runs them in their batch."""

from dataclasses import asdict
from typing import Any

from psycopg.sql import SQL, Composable, Identifier

from hub.batches.loads import cancel_load, open_load, submit_load
from hub.config.document import Configuration
from hub.conversion import KIND, Conversion
from hub.conversion.references import back_to_keys
from hub.db.statements import Statements
from hub.engine.effects import Effects
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.errors import WrongState
from hub.models import Batch, Load, Location
from hub.records.read import owned
from hub.schema.entities import Entity
from hub.schema.fields import Field
from hub.schema.header_names import declared_as, is_set_aside

statements = Statements(__file__)


def declarations_changed(location: Location, old: Configuration, new: Configuration, actor: str) -> list[Batch]:
    """A batch for each entity that has stored values for a new or changed declaration."""
    batches = []
    for entity in new.all_entities.values():
        earlier = old.all_entities[entity.name].field if entity.name in old.all_entities else {}
        changed = {
            field.name for field in entity.declared if _bearing_on(field) != _bearing_on(earlier.get(field.name))
        }
        # An undeclared reference leaves ids behind, which become keys again.
        has_ids = any(
            field.target and not (field.column or field.name in entity.field or entity.is_certified)
            for field in earlier.values()
        )
        if not (has_ids or changed or (entity.declared and old.location != new.location)):
            continue
        # A new date order or decimal mark may settle what was set aside.
        kinds: dict[str, str | None] = {
            field.name: earlier[field.name].kind if field.name in earlier else None
            for field, names in _holders(entity, owned(location, entity.input, "stored")).items()
            if field.name in changed or names != [field.name]
        }
        if kinds or has_ids:
            # A domain's conversion is part of its new certification, which has no undo.
            conversion = Conversion(
                entity=entity.name, earlier_kinds=kinds, upkeep=True, final=entity.input.is_certified
            )
            batches.append(_submit(location, new, conversion, actor))
    return batches


def resume_conversions(location: Location, configuration: Configuration, actor: str) -> list[Batch]:
    """The batches of the conversions that have not been applied yet. One that has failed gets a new batch."""
    loads = Load.objects.of(location).filter(kind=KIND).exclude(batches__status__in=Batch.APPLIED)
    batches = []
    for load in loads.order_by("pk"):
        conversion = Conversion.of(load)
        if conversion.superseded_by or conversion.entity not in configuration.all_entities:
            continue
        batch = load.batches.filter(status__in=Batch.UNFINISHED).first()
        if batch is None:
            batch = _submit(location, configuration, conversion, actor)
            cancel_load(load)
            Conversion.change(load, superseded_by=batch.pk)
        batches.append(batch)
    return batches


def _submit(location: Location, configuration: Configuration, conversion: Conversion, actor: str) -> Batch:
    description = f"Conversion of the stored attributes of {configuration.entity(conversion.entity).plural}"
    load = open_load(location, conversion, actor=actor, description=description, repair=True)
    return submit_load(load, configuration.job_for(conversion.entity), actor=actor, repair=True)


def stage(run: Run, staging: Staging) -> Effects:
    from hub.conversion.convert import convert

    conversion = Conversion.of(run.load)
    entity, kinds = run.configuration.entity(conversion.entity), conversion.earlier_kinds
    effects = back_to_keys(run, entity, owned(run.location, entity, "stored"))
    among = owned(run.location, entity.input, "stored")
    for field, names in _holders(entity, among).items():
        if field.name in kinds:
            effects += convert(
                run, entity.input, field, names, _without_codes(run, entity, field, among), kinds[field.name]
            )
    rows = entity.model.objects.of(run.location).filter(**entity.scope).count()
    return effects + Effects.counted(entity.name, rows=rows, updated=run.batch.changes.count())


def _without_codes(run: Run, entity: Entity, field: Field, among: Composable) -> Composable:
    """A publisher's own codes are stored as sent, and are no values of the field."""
    domain = run.configuration.domains.get(entity.name)
    coded = list(domain.codes_of(field.name)) if domain else []
    return SQL("{} AND stored.publisher <> ALL ({}::text[])").format(among, coded) if coded else among


def convert_restored(run: Run, undone: Batch, taken_back: Effects) -> Effects:
    """Convert the values that an undo has brought back from before their declaration."""
    effects = Effects()
    for entity in run.entities.values():
        if entity.name not in taken_back.written or entity.input.is_certified:
            continue
        touched = taken_back.touched(run.batch, entity)
        among = SQL("stored.id = ANY (ARRAY(SELECT id FROM ({}) AS touched))").format(touched)
        effects += back_to_keys(run, entity, among)
        if entity.declared:
            from hub.conversion.convert import convert  # With Polars, which other undos do without.

            for field, names in _holders(entity, among).items():
                effects += convert(run, entity, field, names, among)
                if effects.written and undone.load.kind == KIND:
                    raise WrongState(
                        "still_declared",
                        f"The earlier values do not fit {field.name} as it is declared. Remove the declaration first.",
                    )
    return effects


def _bearing_on(field: Field | None) -> dict[str, Any] | None:
    """The parts of a declaration that affect how a value is stored."""
    return asdict(field) | {"help": "", "required": False, "is_ahead": False} if field else None


def _holders(entity: Entity, among: Composable) -> dict[Field, list[str]]:
    """For each declared field, the attributes with values for it: its own, other spellings, then unconverted ones."""
    stored = [name for (name,) in statements.run("stored_names", table=Identifier(entity.input.table), among=among)]
    holders = {
        field: [
            *(name for name in stored if name == field.name),
            *(name for name in stored if name != field.name and declared_as(entity, name) == field.name),
            *(name for name in stored if is_set_aside(name, field) and not declared_as(entity, name)),
        ]
        for field in entity.declared
    }
    return {field: names for field, names in holders.items() if names}
