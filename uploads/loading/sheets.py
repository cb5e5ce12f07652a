"""Decides which table of a file is which entity."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from hub.errors import Refused
from hub.models import Location
from hub.schema.entities import Entity
from hub.schema.header_names import spellings_of
from uploads.config.document import Configuration, EntityMapping, Mapping
from uploads.formulas import unescaped_chunk, unescaped_headers
from uploads.headers import batch_corrected, fold_header, numbered_headers, sheet_name, target_named, target_of
from uploads.loading.column_plan import Reading, listed, plan_table, positions_of
from uploads.loading.corrections import Part, batch_in_title, original_parts, without_left_alone
from uploads.readers import ReadOptions, Table, read_tables
from uploads.readers.tables import Note


@dataclass(frozen=True)
class Instructions:
    """What the sender said about a file."""

    entity: str | None = None
    mapping: Mapping = field(default_factory=dict)
    map: dict[str, str] = field(default_factory=dict)
    encoding: str | None = None


@dataclass(frozen=True)
class Assigned:
    table: Table
    readings: list[Reading]
    """The entities that the table holds, each with its mapping, in loading order. With none it is skipped."""
    earlier_parts: dict[str, Part] = field(default_factory=dict)
    """For a sheet of an error workbook, how its original was read, by entity."""


def entity_named(configuration: Configuration, name: str) -> Entity | None:
    for entity in configuration.all_entities.values():
        if fold_header(name) in map(fold_header, (*entity.spellings, sheet_name(entity))):
            return entity
    return None


def entity_of_file(configuration: Configuration, file_name: str) -> Entity | None:
    """The entity that a name such as `sites (2).csv` gives. `old sites.csv` gives none: a word may matter."""
    stem = re.sub(r"(\.[A-Za-z]{2,7})?(\.gz|\.zip)?$", "", file_name, count=1, flags=re.IGNORECASE)
    words = [word for word in re.findall(r"[^\W\d_]+", stem) if word.lower() not in ("copy", "of", "export", "v", "t")]
    return entity_named(configuration, stem) or entity_named(configuration, "".join(words))


def _with_numbered_headers(table: Table) -> Table:
    headers = numbered_headers(table.headers)
    return replace(table, headers=headers, chunks=(replace(chunk, headers=headers) for chunk in table.chunks))


class Sheets:
    """The tables of one file, each with the entities that it holds."""

    def __init__(
        self, location: Location, configuration: Configuration, path: Path, name: str, instructions: Instructions
    ) -> None:
        self.location, self.configuration, self.path, self.name = location, configuration, path, name
        self.entity = configuration.entity(instructions.entity) if instructions.entity else None
        self.mapping, self.map, self.encoding = instructions.mapping, instructions.map, instructions.encoding
        self.wanted = [self.entity] if self.entity else list(configuration.all_entities.values())
        self.skipped: list[Table] = []
        self._titled = batch_in_title(path)
        self._found: dict[str, str | None] = {}
        """Each entity found so far, with its sheet."""
        self._guessed: set[str] = set()
        self._used_maps: set[str] = set()
        self._is_partial = False
        """An error workbook has only the sheets with rejected rows."""

    def __iter__(self) -> Iterator[Assigned]:
        """The tables to load. Read each one's chunks before asking for the next."""
        return (assigned for assigned in self.all() if assigned.readings)

    def all(self) -> Iterator[Assigned]:
        """Every table, skipped ones too. A skipped one comes again at the end if it proves to be the only data."""
        for table in self.tables():
            assigned = self._assign(table)
            if not assigned.readings:
                self.skipped.append(replace(table, chunks=iter(())))
            yield assigned
        # Only now is it known that no sheet's name says what it holds. If one sheet is left, its name does not matter.
        left = [table for table in self.skipped if (table.headers or table.refusal) and not table.hidden]
        entities = [] if self._found else self._of_single_table()
        if len(left) > 1 and entities:
            # An API's answer also lists such things as its fields or its links. The list with a key is meant.
            is_answer = all(table.header_line is None for table in left)
            left = [table for table in left if is_answer and (table.refusal or self._fits(table, entities[0]))]
        if len(left) == 1 and entities:
            self.skipped.remove(left[0])
            again = (table for table in self.tables() if table.shown_sheet == left[0].shown_sheet)
            yield from (self._take(table, entities) for table in again if table.headers or table.refusal)

    def check(self) -> None:
        """After the last table: refuse a file that lacks what the instructions name."""
        if not self._found:
            raise self._nothing_recognised()
        if self._is_partial:
            return
        for entity in self.wanted:
            if entity.name not in self._found and (sheet := self._mapping_of(entity).sheet):
                raise Refused(
                    "missing_sheet", f"The mapping reads {entity.plural} from '{sheet}', a sheet that is missing."
                )
        for name in self.map.keys() - self._used_maps:
            entities = [self.configuration.entity(found) for found in self._found]
            if not any(target_of(entity, name) for entity in entities):
                target_named(entities[0], name)
            raise Refused("missing_column", f"There is no column '{self.map[name]}' to read as {name}. Correct --map.")

    @property
    def expected(self) -> str:
        """The sheets that would be loaded, for a message."""
        return listed([*dict.fromkeys(self._mapping_of(entity).sheet or sheet_name(entity) for entity in self.wanted)])

    def tables(self) -> Iterator[Table]:
        if self.name.lower().endswith((".jsonl", ".ndjson")) and not self.path.stat().st_size:
            # This is how JSON Lines writes no records, and also what a failed export leaves.
            message = "The file is empty, so nothing was loaded. If it should hold records, check its export."
            yield Table(None, [], None, iter(()), [Note("warning", "empty_file", message)])
            return
        for table in read_tables(self.path, self.name, self._read_options()):
            if table.separator:
                headers = unescaped_headers(table.headers)
                table = replace(table, headers=headers, chunks=map(unescaped_chunk, table.chunks))
            if table.header_line is not None:
                table = _with_numbered_headers(replace(table, chunks=map(without_left_alone, table.chunks)))
            yield table

    def _read_options(self) -> ReadOptions:
        mappings = [self.mapping[entity.name] for entity in self.wanted if entity.name in self.mapping]
        mapped = [header for mapping in mappings for rule in mapping.rules.values() for header in rule.headers]
        known = {spelling for entity in self.configuration.all_entities.values() for spelling in spellings_of(entity)}
        options = ReadOptions(
            encoding=self.encoding or next((mapping.encoding for mapping in mappings if mapping.encoding), None),
            usual_encoding=self.configuration.location.encoding,
            known_headers=known | {fold_header(header) for header in (*mapped, *self.map.values())},
        )
        stated = {mapping.sheet: mapping.header_row for mapping in mappings if mapping.header_row is not None}
        if not stated or self._is_error_workbook(options):
            return options
        return replace(options, header_rows=stated)

    def _is_error_workbook(self, options: ReadOptions) -> bool:
        with suppress(Refused):
            for table in read_tables(self.path, self.name, options):
                return bool(batch_corrected(table.headers) or original_parts(self.location, table, self._titled))
        return False

    def _assign(self, table: Table) -> Assigned:
        if earlier := original_parts(self.location, table, self._titled):
            self._is_partial = True
            return self._take(table, list(map(self.configuration.entity, earlier)), earlier)
        if table.sheet is None:
            return self._take(table, self._of_single_table(table))
        sheets = {entity: sheet for entity in self.wanted if (sheet := self._mapping_of(entity).sheet)}
        stated = [entity for entity, sheet in sheets.items() if table.is_called(sheet)]
        if table.hidden and not stated:
            return Assigned(table, [])
        named = self._entity_called(table)
        if stated or named:
            is_free = named in self.wanted or table.nested
            own = [named] if named and is_free and not self._mapping_of(named).sheet else []
            if self._guessed & {entity.name for entity in stated or own}:
                raise self._several_sheets(table, stated or own)
            return self._take(table, self._with_companions(table, stated or own))
        return self._take(table, self._guess(table))

    def _entity_called(self, table: Table) -> Entity | None:
        if table.member and table.sheet == table.member:
            return entity_of_file(self.configuration, PurePosixPath(table.member).name) if table.headers else None
        return entity_named(self.configuration, table.sheet or "")

    def _of_single_table(self, table: Table | None = None) -> list[Entity]:
        """The entities of a table whose name says nothing: those of the mapping, `--entity` or the file's name."""
        mapped = [entity for entity in self.wanted if entity.name in self.mapping]
        single = self.entity or entity_of_file(self.configuration, self.name)
        if table and single in mapped:
            return [entity for entity in mapped if entity is single or self._fits(table, entity)]
        if table and len({self._mapping_of(entity).sheet for entity in mapped}) > 1:
            return [entity for entity in mapped if self._fits(table, entity)]
        if not table and not self.entity and any(self._mapping_of(entity).sheet for entity in mapped):
            return []
        return mapped or ([single] if single else [])

    def _with_companions(self, table: Table, entities: list[Entity]) -> list[Entity]:
        """A sheet named Sources may, by its mapping, also hold their sites, unless those have a sheet too."""
        if not any(entity.name in self.mapping for entity in entities):
            return entities
        homeless = [entity for entity in self.wanted if self._mapping_of(entity).fields and entity not in entities]
        homeless = [entity for entity in homeless if not self._mapping_of(entity).sheet]
        return entities + [entity for entity in homeless if self._fits(table, entity) and entity not in self._named]

    @cached_property
    def _named(self) -> list[Entity | None]:
        """The entities that have a sheet of their own. It takes a second look at the file."""
        return [self._entity_called(table) for table in self.tables() if not table.hidden]

    def _guess(self, table: Table) -> list[Entity]:
        """A sheet of any name is the entity that was asked for, if it alone has that entity's columns."""
        of_file = table.member and entity_of_file(self.configuration, PurePosixPath(table.member).name)
        asked = [entity for entity in self.wanted if self.entity or entity.name in self.mapping or entity is of_file]
        fitting = [entity for entity in asked if not self._mapping_of(entity).sheet and self._fits(table, entity)]
        if again := [entity for entity in fitting if entity.name in self._guessed]:
            raise self._several_sheets(table, again)
        fitting = [entity for entity in fitting if entity.name not in self._found]
        self._guessed.update(entity.name for entity in fitting)
        return fitting

    def _fits(self, table: Table, entity: Entity) -> bool:
        plan = plan_table(table.headers, [(entity, self._with_map(table, entity, self._mapping_of(entity)))])[0]
        return not any(problem.code.startswith("missing") for problem in plan.problems)

    def _take(self, table: Table, entities: list[Entity], earlier: dict[str, Part] | None = None) -> Assigned:
        if table.refusal and entities:
            raise table.refusal
        readings = []
        for entity in self.configuration.all_entities.values():
            if entity in entities:
                self._found[entity.name] = table.sheet
                self._used_maps.update(self._maps_for(table, entity))
                mapping = self._mapping_of(entity)
                if earlier and entity.name not in self.mapping:
                    mapping = EntityMapping.model_validate(earlier[entity.name]["details"]["mapping"])
                elif entity.name not in self.mapping:
                    mapping = self._own_mapping(table, entity) or mapping
                readings.append((entity, self._with_map(table, entity, mapping)))
        return Assigned(table, readings, earlier or {})

    def _own_mapping(self, table: Table, entity: Entity) -> EntityMapping | None:
        """A mapping with the entity's own name reads a table that would otherwise be refused for lack of a key."""
        own = self.configuration.mappings.get(entity.name, {}).get(entity.name)
        if own is None or own.header_row is not None or own.encoding or self._fits(table, entity):
            return None
        return None if plan_table(table.headers, [(entity, own)])[0].problems else own

    def _mapping_of(self, entity: Entity) -> EntityMapping:
        return self.mapping.get(entity.name) or EntityMapping.model_construct()

    def _maps_for(self, table: Table, entity: Entity) -> dict[str, str]:
        """In a file of several tables, `--map` holds for those that have its column."""
        return {
            name: header
            for name, header in self.map.items()
            if target_of(entity, name) and (table.sheet is None or positions_of(header, table.headers))
        }

    def _with_map(self, table: Table, entity: Entity, mapping: EntityMapping) -> EntityMapping:
        maps = {target_named(entity, name): header for name, header in self._maps_for(table, entity).items()}
        fields = {target_named(entity, name): rule for name, rule in mapping.fields.items()}
        return mapping.model_copy(update={"fields": fields | maps})

    def _several_sheets(self, table: Table, entities: list[Entity]) -> Refused:
        entity = entities[0]
        return Refused(
            "several_sheets",
            f"The sheets '{self._found[entity.name]}' and '{table.sheet}' could both hold the {entity.plural}. "
            "Remove one, or name the right one as a mapping's `sheet`.",
        )

    def _nothing_recognised(self) -> Refused:
        if unread := next((table.refusal for table in self.skipped if table.refusal and not table.hidden), None):
            return unread
        found = "; ".join(
            f"{_described(table)} with {listed(table.headers)}" for table in self.skipped[:10] if table.headers
        )
        remedy = (
            "Give one of them that name, or say which column is its key with --map key=COLUMN."
            if self.entity
            else "Rename it, or say what it holds with --entity or --mapping."
        )
        message = f"Nothing in '{self.name}' was recognised. Found: {found or 'no table'}."
        return Refused("nothing_recognised", f"{message} Expected a sheet or file named {self.expected}. {remedy}")


def _described(table: Table) -> str:
    kind = "file" if table.member and table.sheet == table.member else "hidden sheet" if table.hidden else "sheet"
    return f"the {kind} {table.sheet!r}" if table.sheet else "a table"
