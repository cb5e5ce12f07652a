from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from hub.schema.fields import Field
from tests.hub.schema.values.helpers import check, cleaned, message, results


def test_numbers_as_people_write_them():
    check("decimal", {"50,85": "50.85", "1 234,5": "1234.5", "1,234.5": "1234.5", "1.234,5": "1234.5", "0": "0"})
    check("decimal", {"1'234.50": "1234.5", "1\u202f234": "1234", "1,23,456": "123456", "1.234.567": "1234567"})
    check("decimal", {"−2,5": "-2.5", "+.5": "0.5", "007": "7", "-0.0": "0", "0,234": "0.234", "1234,567": "1234.567"})
    check(
        "decimal", {"1.5E+3": "1500", "1,5e-3": "0.0015", "12.0": "12", "0.1" + "0" * 40 + "1": "0.1" + "0" * 40 + "1"}
    )


def test_what_is_no_number_is_rejected():
    wrong = [
        "nan",
        "inf",
        "12 kWh",
        "15%",
        "1,23,4",
        "12 34",
        "1.2.3",
        "--1",
        "+-1",
        ".",
        "(-5)",
        "(5",
        "5 CR",
        "10²",
        "1e999",
        "٣",
    ]
    check("decimal", dict.fromkeys(wrong, "!invalid_number"))
    check("integer", {"12.0": "12", "1,5": "!invalid_integer", "5.41449E+17": "!lost_digits", "1e3": "1000"})


def test_three_digits_after_a_mark_need_settling():
    check("decimal", {"1,234": "!ambiguous_number", "1.234": "1.234"})
    check("decimal", {"1,234": "1234", "1.234": "1.234", "50,85": "50.85"}, decimal_mark=".")
    check("decimal", {"1,234": "1.234", "1.234": "1.234", "50.85": "50.85"}, decimal_mark=",")
    check("decimal", {"1.234": "!ambiguous_number"}, dots_may_group=True)
    check("decimal", {"1.234": "1234"}, dots_may_group=True, decimal_mark=",")
    assert "decimal_mark" in message("decimal", "1,234")


def test_a_cell_that_came_as_a_number_is_not_ambiguous_and_settles_nothing():
    options = {"typed": [True, False], "dots_may_group": True, "decimal_mark": ","}
    assert results("decimal", ["1.234", "1.234"], **options) == ["1.234", "1234"]
    assert cleaned("decimal", ["1.5"], typed=[True]).evidence == set()
    assert cleaned("decimal", ["1.5", "1,234"], typed=[True, False]).evidence == set()


def test_only_unambiguous_cells_are_evidence():
    evidence = {"1.5": ".", "1,234,567": ".", "1,5": ",", "1.234,5": ",", "1,234": "", "1.234": "", "1 234": ""}
    assert {cell: "".join(cleaned("decimal", [cell]).evidence) for cell in evidence} == evidence
    assert cleaned("decimal", ["1"] * 100 + ["1.5"]).evidence == {"."}


def test_bounds_are_inclusive_and_the_message_says_how_the_cell_was_read():
    latitude = Field("latitude", "decimal", min=Decimal(-90), max=Decimal(90), column="latitude")
    check(latitude, {"90": "90", "-90.1": "!out_of_range", "90,1": "!out_of_range", "": ""})
    check(latitude, {"-0.0": "0", "-0": "0", "-0.05": "-0.05"})
    assert "read as 50850" in message(latitude, "50,850", decimal_mark=".")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.decimals(-(10**20), 10**20, places=6), min_size=1, max_size=30),
    st.sampled_from([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\xa0")]),
    st.sampled_from([",f", ",.2f", ",.3f", ",.0f", "E"]),
)
def test_any_number_in_any_notation_is_read_exactly(numbers, marks, style):
    mark, group = marks
    plain = [format(number, style) for number in numbers]
    cells = [text.translate({ord("."): mark, ord(","): group}) for text in plain]
    read = results("decimal", cells, decimal_mark=mark, dots_may_group=True)
    assert list(map(Decimal, read)) == [Decimal(text.replace(",", "")) for text in plain]


def test_numbers_as_accounting_systems_write_them():
    check("decimal", {"1.250,50-": "-1250.5", "(33,52)": "-33.52", "€ 1.200,00": "1200", "$44.00": "44", "△5": "-5"})
    check("decimal", {"-€5": "-5", "€ -5": "-5", "($ 5.50)": "-5.5", "5,50- EUR": "-5.5", "12 zł": "12", "1,5+": "1.5"})
    check("decimal", {"１２３．５": "123.5", "－１，２３４．５": "-1234.5", "CHF 1'200.50": "1200.5", "R$ 7,50": "7.5"})
    check("decimal", {"€ 12,-": "12", "1.200,--": "1200", "Fr. 12.–": "12", "€ 1.200": "!ambiguous_number"})
    check("decimal", dict.fromkeys(["€", "€ -", "5 ABC", "€ 5 $", "$5k", "5 - 10", "€5 mln"], "!invalid_number"))


def test_a_number_may_carry_the_unit_of_its_field_and_no_other():
    area, price = Field("area", "decimal", unit="m²"), Field("price", "decimal", unit="EUR")
    check(area, {"120 m²": "120", "120m2": "120", "1.250,5 m^2": "1250.5", "7": "7", "1300 ft²": "!invalid_number"})
    check(price, {"€ 5": "5", "5 EUR": "5", "$5": "!invalid_number"})
    check(Field("power", "decimal", unit="MW"), {"5 MW": "5", "5 mW": "!invalid_number"})
    assert message(area, "3 ha") == "'3 ha' is not in m², the unit of area. Convert it."
