import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.schema.fields import Field
from hub.schema.values.lists import as_cells, join_list, split_lists
from tests.hub.schema.values.helpers import check, cleaned, message, results

TAGS = Field("tags", many=True, column="tags")


def test_text_is_trimmed_and_composed_and_otherwise_kept():
    kept = ["NA", "NULL", "None", "nan", "0", "false", "1001.0", "a  b", "a\r\nb", "#1", "1E+3", "", None]
    check("text", {cell: cell for cell in kept} | {" a\t": "a", "\xa0a\u200b": "a", "e\u0301": "é", " ": ""})


def test_what_a_spreadsheet_has_damaged_is_rejected():
    check("identifier", {"5.41449E+17": "!lost_digits", "5,41449E+17": "!lost_digits", " #N/A": "!error_cell"})
    check("identifier", {"541448820000000123": "541448820000000123"})
    check("decimal", {"#REF!": "!error_cell", "#WAARDE!": "!error_cell"})


def test_what_cannot_be_stored_is_rejected_with_a_message_that_can():
    check("text", {"a\0b": "!nul_character", "é" * 32_767: "é" * 32_767, "x" * 32_768: "!too_long"})
    check("key", {"k" * 10_000: "!too_long", "a\nb": "!control_character", "BRU 01": "BRU 01"})
    assert "\0" not in message("text", "a\0b") + cleaned("text", ["a\0b"]).values[0]
    assert len(message("key", "k" * 10_000)) < 200


def test_an_email_address_keeps_its_case():
    wrong = ["ann", "ann@example", "a b@example.org", "a@example.org;b@example.org", "Ann <a@example.org>"]
    check("email", {"O'Neil@Example.org": "O'Neil@Example.org", "": ""} | dict.fromkeys(wrong, "!invalid_email"))


def test_a_pattern_must_match_the_whole_value():
    check(Field("code", pattern="[A-Z]{2}|X"), {"AB": "AB", "ABC": "!pattern_mismatch", "": "", None: None})


def test_a_list_is_sorted_and_holds_each_item_once():
    check(TAGS, {"b; a;;b": "a\x1fb", '"a;b";c': "a;b\x1fc", '5" pipe': '5" pipe', '"a"': "a", ";": "", None: None})
    check(TAGS, {"a\nb": "!control_character", "a;\nb": "a\x1fb", "a;" + "b" * 501: "!too_long"})


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text('ab;" é', min_size=1).map(str.strip).filter(bool), max_size=4))
def test_any_items_come_back_from_their_cell(items):
    cell = join_list(items)
    assert split_lists(pl.Series([cell])).to_list() == [items]
    [canonical] = results(TAGS, [cell])
    assert canonical == "\x1f".join(sorted(set(items)))
    assert pl.select(as_cells(pl.lit(canonical))).item() == join_list(sorted(set(items)))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.text('ab;" \xa0\n'), min_size=1, max_size=8))
def test_a_cell_is_split_alike_whatever_its_neighbours(cells):
    assert split_lists(pl.Series(cells)).to_list() == [split_lists(pl.Series([cell])).to_list()[0] for cell in cells]


def test_a_list_of_references_may_be_longer_than_a_cell():
    keys = [f"METER-{number:06}" for number in range(5000)]
    assert results(
        Field("sources", "reference", many=True, target="source", column="source_ids"), [";".join(keys)]
    ) == ["\x1f".join(keys)]
