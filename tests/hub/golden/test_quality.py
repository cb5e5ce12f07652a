import phonenumbers
import polars as pl
import pytest

from hub.errors import Refused
from hub.golden.standardise import standardised
from hub.upkeep.configure import InvalidConfiguration
from tests.hub.golden.hub import Hub, codes

SUPPLIERS = """
[domains.supplier]
match = "key"
steps = [{steps}]

[domains.supplier.fields]
name = {{ kind = "organisation", required = true }}
country = {{ kind = "country" }}
contact = {{}}
size = {{ kind = "code", values = ["small", "large"] }}
staff = {{ kind = "integer" }}
since = {{ kind = "date" }}
until = {{ kind = "date" }}
"""


@pytest.fixture
def suppliers(configure, location):
    def with_steps(*steps):
        configure(SUPPLIERS.format(steps=", ".join(f"{{ {step} }}" for step in steps)))
        return Hub(location, "supplier")

    return with_steps


def test_steps_enrich_in_their_order(suppliers):
    hub = suppliers(
        'do = "case", field = "name", to = "title"',
        'do = "default", field = "country", value = "France"',
        'do = "standardise", field = "contact", like = "phone"',
        'do = "lookup", field = "size", table = { SME = "small" }',
        'do = "lookup", field = "staff", by = "size", table = { small = "10" }',
    )
    hub.send(
        "erp",
        {"key": "1", "name": "ALDER mills", "contact": "01 23 45 67 89", "size": "sme"},
        {"key": "2", "name": "Birch", "contact": "02 555 01 00", "country": "BE", "size": "large", "staff": "300"},
    )
    assert [[golden[name] for name in ("name", "country", "contact", "size", "staff")] for golden in hub.goldens()] == [
        ["Alder Mills", "FR", "+33123456789", "small", 10],
        ["Birch", "BE", "+3225550100", "large", 300],
    ]


def test_a_default_never_beats_a_value_that_was_sent(suppliers):
    hub = suppliers('do = "default", field = "country", value = "FR"')
    hub.put("erp", "1", name="Alder", country="BE")
    hub.put("crm", "2", name="Alder")
    hub.decide("merge", [hub.id("2"), hub.id("1")])
    assert hub.golden("2")["country"] == "BE"


def test_validations_quarantine_with_every_fault(suppliers):
    hub = suppliers(
        'do = "validate", field = "contact", pattern = "[A-Z].*"',
        'do = "validate", field = "staff", min = 1, max = 500',
        'do = "validate", field = "country", values = ["BE", "NL"], message = "We buy in the Benelux."',
        'do = "validate", field = "until", not_before = "since"',
        'do = "validate", field = "since", required_with = "until"',
    )
    good = {
        "name": "A",
        "contact": "Desk",
        "staff": "20",
        "country": "BE",
        "since": "2020-01-01",
        "until": "2021-01-01",
    }
    faults = [
        {"contact": "desk"},
        {"staff": "501", "country": "FR"},
        {"until": "2019-01-01"},
        {"since": ""},
        {"name": ""},
    ]
    result = hub.send("erp", *({**good, **fault, "key": str(key)} for key, fault in enumerate([{}, *faults])))
    assert result["counts"]["supplier"].items() >= {"rows": 6, "created": 1, "quarantined": 5, "unchanged": 0}.items()
    assert [(message["line"], message["code"]) for message in result["messages"]] == [
        *((line, "failed_validation") for line in range(2, 6)),
        (6, "missing_value"),
    ]
    assert [hub.cases()[key]["message"] for key in "23"] == [
        "'501' is out of range: staff must be from 1 to 500. We buy in the Benelux.",
        "Its until, '2019-01-01', is before its since, '2020-01-01'.",
    ]


def shout(rows):
    return rows.with_columns(pl.col("name") + "!", _invalid=pl.when(pl.col("key") == "2").then(pl.lit("Not this one.")))


def drop_rows(rows):
    return rows.head(0)


def test_an_operators_python_step(suppliers, settings):
    settings.ASSAY_STEPS = {"shout": f"{__name__}.shout"}
    with pytest.raises(Refused, match="Choose from: shout"):
        suppliers('do = "python", name = "os.system"')
    hub = suppliers('do = "python", name = "shout"')
    hub.send("erp", {"key": "1", "name": "Alder"}, {"key": "2", "name": "Birch"})
    assert (hub.golden("1")["name"], hub.cases()["2"]["message"]) == ("Alder!", "Not this one.")
    settings.ASSAY_STEPS = {"shout": f"{__name__}.drop_rows"}
    assert codes(hub.put("erp", "3", name="Cedar")) == ["step_failed"]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ('do = "case", field = "nme", to = "upper"', "no field 'nme'"),
        ('do = "validate", field = "name"', "give pattern"),
        ('do = "validate", field = "name", min = 3', "cannot bound"),
        ('do = "validate", field = "name", pattern = "("', "no valid pattern"),
    ],
)
def test_a_wrong_step_is_refused(suppliers, step, words):
    with pytest.raises(InvalidConfiguration, match=words):
        suppliers(step)


def test_phone_numbers_come_out_as_the_library_has_them():
    formats = phonenumbers.PhoneNumberFormat
    kinds = (phonenumbers.PhoneNumberType.FIXED_LINE, phonenumbers.PhoneNumberType.MOBILE)
    examples = [
        (phonenumbers.format_number(number, style), region, phonenumbers.format_number(number, formats.E164))
        for region in sorted(phonenumbers.SUPPORTED_REGIONS)
        for number in filter(None, (phonenumbers.example_number_for_type(region, kind) for kind in kinds))
        for style in (formats.NATIONAL, formats.INTERNATIONAL)
    ]
    unclear = [(text, "US", text) for text in ("555-0100", "212 555 0100 x12", "ask Desk", "+")]
    written, regions, expected = (pl.Series(column) for column in zip(*examples, *unclear, strict=True))
    found = standardised("phone", written, regions)
    assert list(zip(written, found, expected, strict=True)) == list(zip(written, expected, expected, strict=True))
