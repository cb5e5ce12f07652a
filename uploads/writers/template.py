"""A location's empty workbook."""

from collections.abc import Container
from typing import IO

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.comments import Comment
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from hub.config.document import get_configuration
from hub.models import Location
from hub.schema.entities import PUBLISHER
from hub.schema.fields import Field
from hub.schema.header_names import REQUIRED_MARK
from hub.schema.values.codes import lookup_for
from uploads.headers import LISTS_SHEET, sheet_name
from uploads.writers.xlsx import MAX_ROWS, TEXT_FORMAT, column_width

_FORMATS = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm", "integer": "0", "decimal": "General"}
_HINTS = {
    "date": "A date, such as 2026-12-31.",
    "datetime": "A date and time, such as 2026-12-31 08:52.",
    "integer": "A whole number.",
    "decimal": "A number.",
    "boolean": "Yes or no.",
    "code": "One value of the list.",
}


def write_template(location: Location, out: IO[bytes], only: Container[str] | None = None) -> None:
    """With a sheet for each entity, or for `only` these."""
    workbook = Workbook()
    lists = workbook.worksheets[0]
    lists.title, lists.sheet_state = LISTS_SHEET, "hidden"
    ranges: dict[tuple[str, ...], str] = {}
    entities = [each for name, each in get_configuration(location).all_entities.items() if only is None or name in only]
    for position, entity in enumerate(entities):
        sheet = workbook.create_sheet(sheet_name(entity), position)
        sheet.freeze_panes = "B2"
        for number, field in enumerate((*entity.fields, *([PUBLISHER] if entity.input.keyed_by_publisher else [])), 1):
            _add_column(sheet, number, field)
            if lookup := lookup_for(field):
                choices = tuple(lookup.values) if field.kind == "code" else tuple(sorted(lookup.values))
                if choices not in ranges:
                    ranges[choices] = _add_list(lists, len(ranges) + 1, choices)
                _add_drop_down(sheet, number, ranges[choices])
    workbook.active = 0
    lists.sheet_view.tabSelected = False
    workbook.save(out)


def _add_column(sheet: Worksheet, number: int, field: Field) -> None:
    is_required = field.required and not field.computed_from
    header = _text_cell(sheet, 1, number, field.name)
    # The star is part of the cell's format, so that the header's text stays the field's name.
    header.number_format = f'@"{REQUIRED_MARK}"' if is_required else TEXT_FORMAT
    header.font = Font(bold=is_required, color="FFFFFFFF" if is_required else "FF000000")
    header.fill = PatternFill("solid", fgColor="FF1F4E79" if is_required else "FFE5E7EB")
    header.comment = Comment(_help(field, is_required), "Assay", height=110, width=280)
    column = sheet.column_dimensions[get_column_letter(number)]
    column.width = column_width(field.name)
    column.number_format = TEXT_FORMAT if field.many else _FORMATS.get(field.kind, TEXT_FORMAT)


def _help(field: Field, is_required: bool) -> str:
    sentences = (
        is_required and "Required for a new record.",
        field.help,
        _HINTS.get(field.kind),
        not field.column and field.target and f"The key of a {field.target}.",
        not field.column and field.many and "Several are separated by ';'.",
        not field.column and field.min is not None and f"At least {field.min}.",
        not field.column and field.max is not None and f"At most {field.max}.",
        field.pattern and f"Of the form {field.pattern}",
        not field.required and field is not PUBLISHER and "An empty cell clears the stored value.",
    )
    return "".join(filter(str.isprintable, " ".join(sentence for sentence in sentences if sentence)))


def _add_list(lists: Worksheet, number: int, choices: tuple[str, ...]) -> str:
    for line, choice in enumerate(choices, 1):
        _text_cell(lists, line, number, choice)
    letter = get_column_letter(number)
    return f"'{LISTS_SHEET}'!${letter}$1:${letter}${len(choices)}"


def _add_drop_down(sheet: Worksheet, number: int, choices: str) -> None:
    # The drop-down refuses nothing, because a label or a country's name loads as well as the code.
    drop_down = DataValidation(type="list", formula1=choices, allow_blank=True, showErrorMessage=False)
    letter = get_column_letter(number)
    drop_down.add(f"{letter}2:{letter}{MAX_ROWS}")
    sheet.add_data_validation(drop_down)


def _text_cell(sheet: Worksheet, line: int, number: int, text: str) -> Cell:
    cell = sheet.cell(line, number, "".join(filter(str.isprintable, text)))
    assert isinstance(cell, Cell)
    cell.data_type = "s"
    return cell
