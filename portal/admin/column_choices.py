"""The drop-downs that say how a file is read, and the mapping that they amount to."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from hub.config.document import Configuration
from hub.errors import Refused
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE
from hub.schema.header_names import is_golden_id, targets_of
from portal.admin.tags import label
from uploads.config.document import EntityMapping, Mapping
from uploads.headers import unnumbered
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
    header_row: int | None
    """The header's line, if a person has stated it. 0 says that there is no header."""

    @property
    def lacks_key(self) -> bool:
        chosen = {column.chosen for column in self.columns}
        kept = (ATTRIBUTE + each.column.header for each in self.columns if each.chosen == KEEP)
        if self.entity and self.entity.input.is_certified and any(map(is_golden_id, kept)):
            return False
        return self.entity is not None and chosen.isdisjoint({"key", self.entity.field["key"].computed_from})

    @property
    def options(self) -> list[tuple[str, str]]:
        fields = targets_of(self.entity).items() if self.entity else []
        named = [(name, label(name) + " *" * field.required) for name, field in fields]
        return [*named, (KEEP, "Keep as an attribute"), (IGNORE, "Leave out")]


def posted_sheets(posted: Any) -> list[tuple[str, EntityMapping]]:
    """Which sheet holds which entity from which line, with every column still read by its own name."""
    lists = (posted.getlist(name) for name in ("sheet", "entity", "header_row"))
    return [
        (entity, EntityMapping(sheet=sheet or None, header_row=int(line) if re.fullmatch("[0-9]{1,4}", line) else None))
        for sheet, entity, line in zip_longest(*lists, fillvalue="")
        if entity
    ]


def require_as_chosen(choices: list[SheetChoice], chosen: list[tuple[str, EntityMapping]]) -> None:
    if not chosen:
        raise Refused("nothing_recognised", "Say what the file holds first.")
    entities = [entity for entity, _ in chosen]
    if twice := next((entity for entity in entities if entities.count(entity) > 1), None):
        raise Refused("several_sheets", f"Two sheets are set to hold each {twice}. Skip one, and upload it by itself.")
    sheets = {each.sheet for _, each in chosen}
    if unasked := [choice.sheet.name for choice in choices if choice.entity and choice.sheet.name not in sheets]:
        raise Refused(
            "not_skipped", f"The sheet '{unasked[0]}' is read because of its name. To skip it, rename or remove it."
        )


def can_be_chosen(mapping: Mapping) -> bool:
    """Whether the drop-downs can say all that this mapping does."""
    on_own_sheets = len({each.sheet for each in mapping.values()}) == len(mapping)
    return on_own_sheets and all(
        each.as_json().keys().isdisjoint({"repeats", "only", "other_columns"})
        and len(each.missing) <= 1
        and not any(rule.convert or rule.value is not None for rule in each.rules.values())
        for each in mapping.values()
    )


def suggested_sheets(inspection: Inspection) -> Mapping:
    """For a file in which nothing was recognised: its widest table that resembles an entity."""
    likely = [sheet for sheet in inspection.sheets if sheet.suggested_entity]
    if not likely or any(sheet.entities for sheet in inspection.sheets):
        return {}
    widest = max(likely, key=lambda sheet: len(sheet.columns))
    return {str(widest.suggested_entity): EntityMapping(sheet=widest.name)}


def choices_for(
    inspection: Inspection, mapping: Mapping, configuration: Configuration, posted: Any
) -> list[SheetChoice]:
    """The choices to show for each sheet: those that were posted, or else suggested, or else recognised."""
    choices = []
    for number, sheet in enumerate(inspection.sheets):
        entity = configuration.entity(sheet.entities[-1]) if sheet.entities else None
        name, columns = entity.name if entity else "", []
        header_row = mapping[name].header_row if name in mapping else None
        for position, column in enumerate(sheet.columns):
            # The control's name includes the entity and the header's line, so that changing either resets the choices.
            control = f"{name}-{number}-{position}" + ("" if header_row is None else f"-from-{header_row}")
            read_as = column.suggested.get(name) or column.read_as.get(name) or _unread(column, mapping.get(name))
            chosen = (posted or {}).get(control, KEEP if read_as.startswith(ATTRIBUTE) else read_as)
            columns.append(ColumnChoice(column, control, chosen, chosen == column.suggested.get(name)))
        choices.append(SheetChoice(sheet, entity, columns, header_row))
    return choices


def _unread(column: Column, mapping: EntityMapping | None) -> str:
    """The second of two equal headers is not read as things stand, but nobody has asked to leave it out."""
    is_repeat = column.header != unnumbered(column.header)
    is_ignored = mapping and not {column.header, unnumbered(column.header)}.isdisjoint(mapping.ignore)
    return KEEP if is_repeat and not is_ignored else IGNORE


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
        if target != KEEP or not is_plain or header != unnumbered(header):
            headers[ATTRIBUTE + header.removeprefix(ATTRIBUTE) if target == KEEP else target].append(header)
    if choice.lacks_key:
        raise Refused("missing_key_column", f"Choose Key for the column that tells one {entity.name} from another.")
    ignore = headers.pop(IGNORE, [])
    fields = {target: names if len(names) > 1 else names[0] for target, names in headers.items()}
    return EntityMapping.model_validate(
        {"sheet": choice.sheet.name, "header_row": choice.header_row, "fields": fields, "ignore": ignore, **conventions}
    )
