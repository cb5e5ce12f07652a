"""The drop-downs that say how a file is read, and the mapping that they amount to."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from hub.config.document import Configuration
from hub.errors import Refused
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE
from portal.admin.tags import label
from uploads.config.document import EntityMapping, Mapping
from uploads.headers import targets_of
from uploads.loading.inspect import Column, Inspection, Sheet

KEEP, IGNORE = "+keep", "+ignore"


@dataclass(frozen=True)
class ColumnChoice:
    column: Column
    control: str
    chosen: str
    is_suggested: bool


@dataclass(frozen=True)
class SheetChoice:
    sheet: Sheet
    entity: Entity | None
    columns: list[ColumnChoice]

    @property
    def lacks_key(self) -> bool:
        chosen = {column.chosen for column in self.columns}
        return self.entity is not None and chosen.isdisjoint({"key", self.entity.field["key"].computed_from})

    @property
    def options(self) -> list[tuple[str, str]]:
        fields = targets_of(self.entity).items() if self.entity else []
        named = [(name, label(name) + " *" * field.required) for name, field in fields]
        return [*named, (KEEP, "Keep as an attribute"), (IGNORE, "Leave out")]


def posted_sheets(posted: Any) -> Mapping:
    """Which sheet holds which entity, with every column still read by its own name."""
    mapping: Mapping = {}
    for sheet, entity in zip(posted.getlist("sheet"), posted.getlist("entity"), strict=False):
        if entity in mapping:
            raise Refused(
                "several_sheets", f"Two sheets are set to hold each {entity}. Skip one, and upload it by itself."
            )
        if entity:
            mapping[entity] = EntityMapping(sheet=sheet or None)
    return mapping


def suggested_sheets(inspection: Inspection) -> Mapping:
    """For a file in which nothing was recognised: its widest table that resembles an entity."""
    likely = [sheet for sheet in inspection.sheets if sheet.suggested_entity]
    if not likely or any(sheet.entities for sheet in inspection.sheets):
        return {}
    widest = max(likely, key=lambda sheet: len(sheet.columns))
    return {str(widest.suggested_entity): EntityMapping(sheet=widest.name)}


def choices_for(inspection: Inspection, configuration: Configuration, posted: Any) -> list[SheetChoice]:
    """What was posted; else what is suggested; else what was recognised."""
    choices = []
    for number, sheet in enumerate(inspection.sheets):
        entity = configuration.entity(sheet.entities[-1]) if sheet.entities else None
        name, columns = entity.name if entity else "", []
        for position, column in enumerate(sheet.columns):
            # Named for the entity, so that choosing another one starts afresh.
            control = f"{name}-{number}-{position}"
            read_as = column.suggested.get(name) or column.read_as.get(name, IGNORE)
            chosen = (posted or {}).get(control, KEEP if read_as.startswith(ATTRIBUTE) else read_as)
            columns.append(ColumnChoice(column, control, chosen, chosen == column.suggested.get(name)))
        choices.append(SheetChoice(sheet, entity, columns))
    return choices


def mapping_of(choices: list[SheetChoice], conventions: dict[str, Any]) -> Mapping:
    return {
        choice.entity.name: _entity_mapping(choice, choice.entity, conventions) for choice in choices if choice.entity
    }


def _entity_mapping(choice: SheetChoice, entity: Entity, conventions: dict[str, Any]) -> EntityMapping:
    headers = defaultdict(list)
    for each in choice.columns:
        header, target = each.column.header, each.chosen
        is_plain = not each.column.suggested and each.column.read_as.get(entity.name, "").startswith(ATTRIBUTE)
        # A column that is kept anyway stays unnamed, so that the mapping also fits a file without it.
        if target != KEEP or not is_plain:
            headers[ATTRIBUTE + header.removeprefix(ATTRIBUTE) if target == KEEP else target].append(header)
    if choice.lacks_key:
        raise Refused("missing_key_column", f"Choose Key for the column that tells one {entity.name} from another.")
    ignore = headers.pop(IGNORE, [])
    fields = {target: names if len(names) > 1 else names[0] for target, names in headers.items()}
    return EntityMapping.model_validate({"sheet": choice.sheet.name, "fields": fields, "ignore": ignore, **conventions})
