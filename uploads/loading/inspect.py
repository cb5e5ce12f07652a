"""Shows how a stored file would be read, so that a person can correct that before it is submitted."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from hub.config.document import get_configuration
from hub.errors import Refused
from hub.models import Load
from hub.schema.header_names import targets_of
from uploads.config.document import Configuration, EntityMapping, Mapping, with_mappings
from uploads.headers import batch_corrected, fold_header, likely_field, tidy_header
from uploads.loading.column_plan import Plan, plan_table
from uploads.loading.sheets import Assigned, Instructions, Sheets
from uploads.loading.upload import stored_file
from uploads.readers import AmbiguousEncoding, Table

SAMPLES = 3
SAMPLED_ROWS = 200
MAX_SAMPLE_LENGTH = 80


@dataclass
class Column:
    header: str
    samples: list[str]
    read_as: dict[str, str] = field(default_factory=dict)
    """By entity: a field's name, or `attributes.NAME`. Empty if the column is not read."""
    suggested: dict[str, str] = field(default_factory=dict)
    """By entity: the field that it probably is."""


@dataclass
class Sheet:
    name: str | None
    header_line: int | None
    columns: list[Column]
    entities: list[str] = field(default_factory=list)
    """The entities that the sheet holds. Empty if it is skipped."""
    suggested_entity: str | None = None
    known_headers: int = 0
    """Of a skipped sheet: the most headers that are, or nearly are, fields of one entity."""
    problems: list[str] = field(default_factory=list)
    first_rows: Sequence[tuple[int, Sequence[str]]] = ()
    """The line number and cells of the first rows, titles included."""

    @property
    def folded_headers(self) -> list[str]:
        return sorted({fold_header(column.header) for column in self.columns})


@dataclass
class Inspection:
    sheets: list[Sheet]
    problems: list[str]
    """Why the file as a whole could not be loaded like this."""
    fitting_mappings: list[str]
    """The saved mappings that name columns or sheets of this file, and no column that it lacks. Closest first."""
    readings: dict[str, str] = field(default_factory=dict)
    """If the file's encoding is in doubt: some of its words in each encoding that it could have."""

    @property
    def fits_no_entity(self) -> bool:
        """Whether it has rows, of which neither a name, a mapping nor most of the headers say what they are."""
        has_rows = any(column.samples for sheet in self.sheets for column in sheet.columns)
        is_known = any(sheet.entities or 2 * sheet.known_headers >= len(sheet.columns) for sheet in self.sheets)
        return has_rows and not is_known and not self.fitting_mappings and not self.readings

    @property
    def is_clean(self) -> bool:
        """Whether there is nothing to ask about."""
        doubts = (
            sheet.problems or (sheet.entities and any(column.suggested for column in sheet.columns))
            for sheet in self.sheets
        )
        return not self.problems and not any(doubts)


def inspect_upload(
    load: Load,
    *,
    entity: str | None = None,
    mapping: Mapping | None = None,
    encoding: str | None = None,
    to_the_end: bool = False,
) -> Inspection:
    """Reads only the first rows of each table, unless told otherwise. An unreadable file is a problem, not an error."""
    configuration = with_mappings(get_configuration(load.location))
    if mapping:
        configuration.check_mapping(mapping)
    stored = stored_file(load)
    described: dict[str | None, Sheet] = {}
    problems, readings, is_correction = [], {}, False
    with stored.on_disk() as path:
        sheets = Sheets(
            load.location, configuration, path, stored.name, Instructions(entity, mapping or {}, encoding=encoding)
        )
        try:
            for assigned in sheets.all():
                is_correction |= bool(assigned.earlier_parts)
                if assigned.table.headers:
                    described[assigned.table.sheet] = _describe(assigned, configuration)
                if to_the_end:
                    deque(assigned.table.chunks, maxlen=0)
            sheets.check()
        except AmbiguousEncoding as doubt:
            problems, readings = [doubt.message], doubt.readings
        except Refused as refusal:
            problems.append(refusal.message)
    found = list(described.values())
    return Inspection(found, problems, [] if is_correction else _fitting_mappings(configuration, found), readings)


def _describe(assigned: Assigned, configuration: Configuration) -> Sheet:
    table = assigned.table
    columns = [
        Column(tidy_header(header), samples) for header, samples in zip(table.headers, _samples(table), strict=False)
    ]
    sheet = Sheet(table.sheet, table.header_line, columns, [entity.name for entity, _ in assigned.readings])
    sheet.first_rows = table.first_rows
    plans = plan_table(table.headers, assigned.readings) if assigned.readings else []
    for plan in plans:
        sheet.problems += [problem.message for problem in plan.problems]
        for target, origin in plan.origins.items():
            for position in origin.positions:
                columns[position].read_as.setdefault(plan.entity.name, target)
        for position, name in ({} if assigned.earlier_parts else _one_each(plan)).items():
            columns[position].suggested[plan.entity.name] = name
    if not plans:
        sheet.suggested_entity, sheet.known_headers = _likely_entity(table, configuration)
    sheet.columns = [column for column in columns if column.header and not batch_corrected([column.header])]
    return sheet


def _one_each(plan: Plan) -> dict[int, str]:
    first = {name: position for position, name in reversed(plan.suggestions().items())}
    return {position: name for name, position in first.items()}


def _samples(table: Table) -> list[list[str]]:
    chunk = next(table.chunks, None)
    if chunk is None:
        return [[] for _ in table.headers]
    texts = (
        cells.str.strip_chars().str.head(MAX_SAMPLE_LENGTH) for cells in chunk.cells.head(SAMPLED_ROWS).drop("line")
    )
    return [cells.filter(cells != "").unique(maintain_order=True).head(SAMPLES).to_list() for cells in texts]


def _likely_entity(table: Table, configuration: Configuration) -> tuple[str | None, int]:
    """The entity that most headers are a field of, or nearly, and how many are. None in a tie."""
    scores = {
        name: len({likely_field(header, targets_of(entity)) for header in table.headers} - {None})
        for name, entity in configuration.all_entities.items()
    }
    best = [name for name, score in scores.items() if score == max(scores.values())]
    return (best[0] if len(best) == 1 else None), max(scores.values())


def _fitting_mappings(configuration: Configuration, sheets: list[Sheet]) -> list[str]:
    closeness = {name: _closeness(mapping, sheets) for name, mapping in configuration.mappings.items()}
    return sorted((name for name in closeness if closeness[name]), key=lambda name: -closeness[name])


def on_these_sheets(mapping: Mapping, sheets: list[Sheet]) -> Mapping:
    """Where the file lacks a sheet that the mapping names, the one sheet that has its columns takes that place."""
    names = {fold_header(sheet.name) for sheet in sheets if sheet.name}
    moved = {}
    for entity, each in mapping.items():
        fitting = [sheet for sheet in sheets if sheet.name and _columns_named(each, sheet)]
        if each.sheet and fold_header(each.sheet) not in names and len(fitting) == 1:
            moved[entity] = each.model_copy(update={"sheet": fitting[0].name})
    return mapping | moved


def _closeness(mapping: Mapping, sheets: list[Sheet]) -> int:
    """How many of the file's sheets and columns a mapping names; 0 if it needs a column that the file lacks."""
    total = 0
    for each in mapping.values():
        fits = [
            named + bool(each.sheet and fold_header(each.sheet) == fold_header(sheet.name or ""))
            for sheet in sheets
            if (named := _columns_named(each, sheet)) is not None
        ]
        if not fits:
            return 0
        total += max(fits)
    return total


def _columns_named(mapping: EntityMapping, sheet: Sheet) -> int | None:
    """How many of the sheet's columns the mapping names. None if it needs one that the sheet lacks."""
    stated = dict(sheet.first_rows).get(mapping.header_row or 0)
    headers = set(map(fold_header, stated)) if stated else set(sheet.folded_headers)
    needed = {fold_header(header) for rule in mapping.rules.values() for header in rule.headers}
    return len(headers & (needed | set(map(fold_header, mapping.ignore)))) if needed <= headers else None
