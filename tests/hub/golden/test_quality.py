import phonenumbers
import polars as pl
import pytest

from hub.batches.loads import get_batch
from hub.config.problems import InvalidConfiguration
from hub.errors import Refused
from hub.golden.standardise import standardised
from portal.management.terminal import exit_status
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


LOOKUP = 'do = "lookup", field = "size", table = { "01" = "small", "02" = "tiny" }'


def test_a_dropped_value_fails_a_strict_batch_and_is_counted_otherwise(suppliers):
    hub, row = suppliers(), {"key": "1", "name": "Alder", "staff": "many", "size": "huge"}
    result = hub.send("erp", row, strict=True)
    assert (result["status"], result["golden"]["supplier"]["created"], hub.goldens()) == ("failed", 0, [])
    for _ in range(2):
        result = hub.send("erp", row)
        assert (result["status"], result["dropped"], hub.golden("1")["size"]) == ("warning", {"supplier": 2}, None)
        assert exit_status(get_batch(hub.location, result["batch"])) == 3


def test_a_value_that_a_lookup_repairs_draws_no_warning(suppliers):
    hub = suppliers(LOOKUP)
    for row in ({"key": "1"}, {"key": "1"}, {"key": "1", "new_key": "2"}):
        result = hub.send("erp", row | {"name": "Alder", "size": "01"}, strict=True)
        assert (result["status"], result["messages"]) == ("done", [])
    assert hub.golden("2")["size"] == "small"
    assert hub.put("erp", "2", size="03")["dropped"] == {"supplier": 1}


def test_a_value_that_a_step_spoils_is_reported(suppliers):
    result = suppliers('do = "lookup", field = "size", table = { small = "tiny" }').put(
        "erp", "1", name="A", size="small"
    )
    assert (codes(result), result["messages"][0]["key"], result["dropped"]) == (["dropped_value"], "1", {"supplier": 1})


LIMIT = 'do = "validate", field = "staff", max = 500'


def test_a_link_brings_no_invalid_value(suppliers):
    hub = suppliers(LIMIT)
    hub.put("erp", "1", name="Alder", staff="20")
    hub.put("crm", "2", name="Alder", staff="9000", country="BE")
    linked = hub.decide("link", hub.cases()["2"]["id"], hub.id("1"))
    assert (hub.causes(), hub.golden("2")["staff"], hub.golden("2")["country"]) == ({}, 20, "BE")
    hub.undo(linked)
    assert (hub.cases()["2"]["fields"]["staff"], hub.golden("1")["country"]) == (9000, None)
    hub.put("erp", "1", staff="9000", contact="Desk")
    hub.decide("link", hub.cases()["1"]["id"], hub.id("1"))
    assert (hub.golden("1")["staff"], hub.golden("1")["contact"]) == (20, "Desk")


def test_an_override_passes_the_domains_checks(suppliers):
    hub = suppliers(
        LIMIT,
        LOOKUP,
        'do = "validate", field = "until", not_before = "since"',
        'do = "case", field = "name", to = "title"',
    )
    hub.put("erp", "1", name="Alder", until="2020-01-01", staff="9000")
    hub.decide("create", [hub.cases()["1"]["id"]])
    for values in ({"staff": "501"}, {"staff": "9000"}, {"since": "2021-01-01"}):
        assert codes(hub.decide("override", hub.id("1"), values)) == ["failed_validation"]
    assert codes(hub.decide("override", hub.id("1"), {"name": "McAlder", "size": "01"})) == ["flagged"]
    assert (hub.golden("1")["name"], hub.golden("1")["size"]) == ("McAlder", "small")


def test_no_decision_leaves_a_golden_record_without_a_required_value(suppliers):
    hub = suppliers()
    hub.send("erp", {"key": "1", "name": "Alder"}, {"key": "2", "staff": "20"})
    assert codes(hub.decide("create", [hub.cases()["2"]["id"]])) == ["missing_value"]
    hub.decide("link", hub.cases()["2"]["id"], hub.id("1"))
    assert codes(hub.decide("split", hub.id("1"), [("erp", "2")])) == ["missing_value"]
    hub.put("erp", "1", name="")
    assert codes(hub.decide("create", [hub.cases()["1"]["id"]])) == ["missing_value"]
    assert [(golden["name"], golden["staff"]) for golden in hub.goldens()] == [("Alder", 20)]
