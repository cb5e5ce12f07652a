import polars as pl
import pytest

from benchmarks import matching_sets as sets
from hub.golden.matching.reasons import describe
from tests.hub.golden.matching.ledger import Ledger

PERSON = {"name": "person_name", "email": "email", "street": "address", "postcode": "postcode", "born": "date"}
COMPANY = {"name": "organisation", "email": "email", "street": "address", "postcode": "postcode", "phone": "phone"}
ANNA = {"name": "Anna Peeters", "email": "anna@peeters.example", "street": "12 Mill Street", "postcode": "9000"}
ACME = {"name": "Acme Tools Ltd", "street": "1 Dock Road", "postcode": "2000", "phone": "+3235550101"}


def golden(location, labelled, batches=1):
    ledger = Ledger(location, labelled.kinds)
    for batch in labelled.records.iter_slices(-(-len(labelled.records) // batches)):
        ledger.send(batch)
    return ledger.golden


@pytest.mark.parametrize(("make", "recall"), [(sets.people, 0.97), (sets.customers, 0.78), (sets.companies, 0.75)])
def test_duplicates_are_found_with_no_rules(location, make, recall):
    labelled = make(2000, seed=5)
    found = labelled.accuracy(golden(location, labelled))
    assert found.precision >= 0.995
    assert found.recall >= recall


@pytest.mark.parametrize("make", [sets.people, sets.customers, sets.companies])
def test_a_domain_with_no_duplicates_gets_no_links(location, make):
    links = golden(location, make(2000, seed=6, duplicates=0))
    assert len(set(links.values())) == len(links) > 1960


def test_ten_batches_do_as_well_as_one(location):
    labelled = sets.customers(1500, seed=7)
    one, ten = (labelled.accuracy(golden(location, labelled, batches)).f1 for batches in (1, 10))
    assert ten >= one - 0.02


def test_the_order_of_rows_changes_nothing(location):
    labelled = sets.customers(1000, seed=8, missing=0.3)
    one, other = (Ledger(location, labelled.kinds).send(labelled.shuffled(seed).records) for seed in (1, 2))
    assert (one.groups, one.waiting) == (other.groups, other.waiting)


def test_relatives_stay_apart_also_among_many_duplicates(location):
    people = sets.people(2000, seed=9, duplicates=0.5).without("born", "national_number")
    planted = people.planted(500, given_name=people.another("given_name"))
    assert planted.planted_merged(golden(location, planted)) <= 5


def test_branches_stay_apart_also_among_many_duplicates(location):
    companies = sets.companies(2000, seed=9, duplicates=0.5, missing=0)
    planted = companies.planted(500, **{field: companies.another(field) for field in ("street", "postcode")})
    assert planted.planted_merged(golden(location, planted)) <= 5


@pytest.mark.parametrize(
    ("kinds", "one", "changes"),
    [
        (PERSON, ANNA, {}),
        (PERSON, ANNA, {"name": "PEETERS, Anna"}),
        (PERSON, ANNA, {"name": "Dr. Ánna M. Peters", "street": "12 Mill St."}),
        (PERSON, ANNA, {"street": None, "postcode": None}),
        (PERSON, ANNA, {"email": None}),
        (PERSON, ANNA | {"born": "1980-02-28"}, {"born": "1980-02-30", "email": None}),
        (PERSON, ANNA | {"name": "Анна Петрова"}, {}),
        (PERSON, ANNA | {"name": "王小明"}, {"email": None}),
        (COMPANY, ACME, {"name": "ACME TOOLS", "phone": "03 555 01 01"}),
        (COMPANY, ACME, {"name": "Acme Tols Limited", "phone": None}),
        (COMPANY, ACME, {"street": None}),
    ],
)
def test_with_little_data_strong_agreement_links(location, kinds, one, changes):
    assert Ledger(location, kinds).send({"a": one}).send({"b": one | changes}).groups == {"a b"}


@pytest.mark.parametrize(
    ("kinds", "one", "changes"),
    [
        (PERSON, ANNA, {"name": "Tom Peeters", "email": None}),
        (PERSON, ANNA, {"name": "Tom Peeters"}),
        (PERSON, ANNA, {"email": None, "street": None, "postcode": None}),
        (PERSON, ANNA, {"email": "anna@other.example", "street": "3 Park Lane", "postcode": "1040"}),
        (PERSON, ANNA | {"name": "Jan Peeters Sr."}, {"name": "Jan Peeters Jr.", "email": None}),
        (PERSON, ANNA | {"born": "1950-01-05", "email": None}, {"born": "1981-11-23"}),
        (PERSON, ANNA | {"born": "1990-01-05", "email": None}, {"name": "Lotte Peeters"}),
        (COMPANY, ACME, {"street": "80 High Street", "postcode": "8500"}),
        (COMPANY, ACME, {"name": "Acme Finance"}),
        (COMPANY, ACME | {"name": "Acme Depot 1"}, {"name": "Acme Depot 2"}),
        (COMPANY, ACME | {"name": "Acme Building A"}, {"name": "Acme Building B"}),
        (COMPANY, dict.fromkeys(COMPANY), {}),
        (COMPANY, dict.fromkeys(COMPANY, "n/a"), {}),
    ],
)
def test_with_little_data_look_alikes_are_not_linked(location, kinds, one, changes):
    assert "a b" not in Ledger(location, kinds).send({"a": one, "b": one | changes}).groups


def test_a_link_gives_each_fields_weight(location):
    ledger = Ledger(location, PERSON).send({"a": ANNA, "b": ANNA | {"postcode": "1234"}})
    reason = ledger.reason("b")
    assert reason["with"] == ledger.id("a")
    assert reason["weights"]["name"] > 0 > reason["weights"]["postcode"]
    assert reason["weights"]["born"] is None
    assert "postcode -" in describe(reason)


def test_weak_fields_only_ever_ask_a_steward(location):
    ledger = Ledger(location, {"title": "text", "note": "text", "type": "category"})
    pump = {"title": "Circulation pump for boiler room", "note": "replaced in spring", "type": "pump"}
    ledger.send({"a": pump, "b": pump, "c": {"title": "Roof fan", "note": "noisy", "type": "fan"}})
    assert (ledger.groups, ledger.waiting) == ({"a", "c"}, {"b": "uncertain_match"})
    assert ledger.candidates("b") == ["a"]


def test_a_waiting_record_is_linked_when_a_later_one_settles_it(location):
    others = sets.customers(100, duplicates=0)
    ledger = Ledger(location, others.kinds).send(others.records).send({"a": ANNA | {"email": None}})
    ledger.send({"b": {"name": ANNA["name"], "email": ANNA["email"]}})
    assert ledger.waiting["b"] == "uncertain_match"
    assert "a b c" in ledger.send({"c": ANNA}).groups


def test_numbered_records_are_not_one(location):
    number = pl.int_range(3000).cast(pl.String)
    fields = {
        "name": "Company " + number,
        "email": "info" + number + "@x.example",
        "phone": "+32255" + number.str.zfill(5),
    }
    records = pl.select(key=number, **fields, street=number + " Main Street", postcode=pl.lit("1000"))
    assert len(Ledger(location, COMPANY).send(records).groups) == 3000


def test_a_value_that_most_records_share_is_no_evidence(location):
    labelled = sets.customers(3000, duplicates=0)
    shared = labelled.records.with_columns(email=pl.lit("none@x.example"), phone=pl.lit("+3225550000"))
    ledger = Ledger(location, labelled.kinds).send(shared[:-50]).send(shared[-50:])
    assert len(ledger.groups) > 2950
    assert not any(" " in group for group in ledger.groups)


def test_a_thing_described_very_often_is_still_one(location):
    ledger = Ledger(location, PERSON).send({f"a{n}": ANNA for n in range(200)})
    assert len(ledger.send({"b": ANNA | {"name": "Anna Peters"}}).groups) == 1
    assert not ledger.waiting


def test_sparse_records_are_linked_where_relatives_are_rare(location):
    labelled = sets.people(3000, seed=4, duplicates=0.4).emptied(1 / 3)
    found = labelled.accuracy(golden(location, labelled))
    assert found.precision >= 0.99
    assert found.f1 >= 0.85


def test_sparse_records_wait_where_relatives_are_common(location):
    people = sets.people(2000, seed=9, duplicates=0.4).without("born", "national_number")
    planted = people.planted(500, given_name=people.another("given_name")).emptied(0.2)
    assert planted.planted_merged(golden(location, planted)) <= 5
