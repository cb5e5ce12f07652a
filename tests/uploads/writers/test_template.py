import io
from datetime import date

import openpyxl
import pytest

from tests.uploads.helpers import outcome, saved
from uploads.writers.template import write_template


@pytest.fixture
def template(location, configure):
    configure("""
        lists.energy_type = ["steam"]
        entities.site.attributes.opened = { kind = "date", required = true, help = "First day of use." }
    """)
    out = io.BytesIO()
    write_template(location, out)
    return openpyxl.load_workbook(out)


def test_it_marks_explains_and_formats_each_column(template):
    assert [sheet.title for sheet in template if sheet.sheet_state == "visible"] == [
        "Sites",
        "Sources",
        "Events",
        "Users",
    ]
    headers = {cell.value: cell for cell in template["Sites"][1]}
    assert [name for name, cell in headers.items() if "*" in cell.number_format] == ["key", "opened"]
    assert all(cell.comment.text for cell in headers.values())
    assert "First day of use." in headers["opened"].comment.text
    assert template["Sites"].column_dimensions["A"].number_format == "@"


def test_its_drop_downs_hold_the_locations_own_values(template):
    [drop_down] = [rule for rule in template["Sources"].data_validations.dataValidation if "D2" in rule.sqref]
    sheet, cells = drop_down.formula1.split("!")
    assert {"gas", "steam"} <= {cell.value for (cell,) in template[sheet.strip("'")][cells]}


def test_it_loads_once_it_is_filled_in(template, upload, records):
    template["Sites"]["A2"], template["Sites"]["K2"] = "007", date(2026, 4, 3)
    template["Users"]["B2"] = "Ann@example.org"
    report = upload("template.xlsx", saved(template))
    assert (report["messages"], outcome(report)) == ([], {"site": {"created": 1}, "user": {"created": 1}})
    assert records("site")["007"]["attributes"] == {"opened": "2026-04-03"}
    assert list(records("user")) == ["ann@example.org"]
