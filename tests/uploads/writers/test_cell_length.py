"""Excel's limit on a cell is in UTF-16 units, of which an emoji has two."""

import polars as pl
import pytest

from hub.errors import TooLarge
from tests.uploads.helpers import error_workbook
from uploads.writers.export import export
from uploads.writers.xlsx import MAX_CELL_LENGTH, cut_to_fit

FITS = "😀" * (MAX_CELL_LENGTH // 2) + "a"


def units(text):
    return len(text.encode("utf-16-le")) // 2


def test_an_export_is_refused_one_unit_past_the_limit(location, upload):
    upload("sites.csv", f"key,note\nA,{FITS}\n")
    assert b"".join(export(location, "site", "xlsx"))
    upload("sites.csv", f"key,note\nA,{FITS}a\n")
    with pytest.raises(TooLarge):
        b"".join(export(location, "site", "xlsx"))


def test_an_error_workbook_has_no_cell_past_the_limit(location, upload):
    [sheet] = error_workbook(location, upload("sites.csv", f"key,country,note\nA,Belgum,{FITS}a\n"))
    assert max(units(cell.value) for row in sheet.rows for cell in row) <= MAX_CELL_LENGTH


@pytest.mark.parametrize("text", ["short", FITS, FITS + "a", "a" * 40_000, "😀" * 40_000], ids=len)
def test_a_message_is_cut_only_if_it_is_too_long(text):
    cut = pl.select(cut_to_fit(pl.lit(text))).item()
    assert text.startswith(cut)
    assert units(cut) <= MAX_CELL_LENGTH
    assert (cut == text) == (units(text) <= MAX_CELL_LENGTH)
