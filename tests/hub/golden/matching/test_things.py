import polars as pl
import pytest

from benchmarks import matching_sets
from hub.golden.matching.reasons import describe
from tests.hub.golden.matching.ledger import Ledger

SITE = {"name": "organisation", "street": "address", "postcode": "postcode", "city": "text", "country": "country"}
SITE |= {"latitude": "latitude", "longitude": "longitude"}
FIRM = {"name": "organisation", "street": "address", "vat": "identifier", "web": "url", "phone": "phone"}
METER = {"site": "reference", "name": "text", "unit": "text", "ean": "identifier", "serial": "identifier"}
PRODUCT = {"name": "title", "brand": "organisation", "price": "decimal"}
NAME = {"name": "organisation"}

MILL = {"name": "Riverside Mill", "street": "12 Dock Road", "postcode": "9000", "city": "Ghent", "country": "BE"}
POINT = {"latitude": "51.0543", "longitude": "3.7174"}
NO_ADDRESS = {"street": None, "postcode": None, "city": None}
ACME = {"name": "Acme Tools Ltd", "street": "1 Dock Road", "vat": "BE0123456749"}
MAIN = {"site": "1", "name": "Main meter", "unit": "kWh"}
EAN = {"ean": "541448820000000011"}
CAMERA = {"name": "Panasonic Lumix DMC-FZ28K Digital Camera", "brand": "Panasonic", "price": "299"}


def two(location, kinds, one, changes, publisher="erp"):
    return Ledger(location, kinds).send({"a": one}).send({"b": one | changes}, publisher)


@pytest.mark.parametrize("publisher", ["crm", "erp"])
@pytest.mark.parametrize(
    ("kinds", "one", "changes"),
    [
        (SITE, MILL, {"name": "RIVERSIDE MILL NV", "street": "Dock Rd., 12"}),
        (SITE, MILL, {"name": "Riverside Mill Ghent", "postcode": None}),
        (SITE, MILL | {"name": "Head office"}, {"street": "Dock Rd 12"}),
        (SITE, MILL | {"street": "Kerkstraat 5"}, {"street": "Kerkstr. 5"}),
        (SITE, MILL | POINT, NO_ADDRESS | {"name": "River Side Mill", "latitude": "51.0545"}),
        (FIRM, ACME, {"street": "80 High Street"}),
        (FIRM, ACME, {"name": "Acme", "street": None}),
        (FIRM, {"name": "Acme Tools", "web": "https://www.acme.example/"}, {"name": "ACME", "web": "acme.example"}),
        (NAME, {"name": "Gist-Brocades N.V."}, {"name": "GIST BROCADES, N. V."}),
        (NAME, {"name": "株式会社日立製作所"}, {"name": "日立製作所(株)"}),
        (NAME, {"name": "ООО «Северная верфь»"}, {"name": "Северная верфь"}),
        (METER, MAIN | EAN, {"name": "Electricity"}),
        (METER, MAIN | EAN, {"name": None, "site": "2"}),
        (METER, MAIN | {"serial": "SN-48213"}, {"serial": "sn48213", "name": "Main"}),
        (PRODUCT, CAMERA, {"name": "Panasonic Black Lumix Digital Camera - DMCFZ28K", "price": "279"}),
    ],
)
def test_two_descriptions_of_one_thing_are_linked(location, kinds, one, changes, publisher):
    assert two(location, kinds, one, changes, publisher).groups == {"a b"}


@pytest.mark.parametrize(
    ("kinds", "one", "changes"),
    [
        (SITE, MILL, {"street": "14 Dock Road"}),
        (SITE, MILL, {"postcode": "2000", "city": "Antwerp"}),
        (SITE, MILL | NO_ADDRESS, {"country": "NL"}),
        (SITE, MILL | NO_ADDRESS | {"city": "Ghent"}, {"city": "Antwerp"}),
        (SITE, MILL | {"name": "Head office"}, NO_ADDRESS),
        (SITE, MILL | POINT, NO_ADDRESS | {"latitude": "51.09"}),
        (SITE, MILL | POINT | {"name": "Riverside Dental"}, {"name": "Riverside Florist"}),
        (SITE, MILL | POINT | {"name": "Riverside Plant North"}, {"name": "Riverside Plant South"}),
        (SITE, {"name": "Depot", "latitude": "0", "longitude": "0"}, {"name": "Depot Ltd", "city": "Ghent"}),
        (FIRM, ACME, {"vat": "BE0987654321"}),
        (FIRM, ACME | {"vat": None, "name": "Oak Fund II LP"}, {"name": "Oak Fund III LP"}),
        (FIRM, ACME | {"vat": None, "name": "Oak Fund LP"}, {"name": "Oak Fund II LP"}),
        (FIRM, ACME | {"vat": None, "name": "Oak Property 2018"}, {"name": "Oak Property 2019"}),
        (FIRM, ACME | {"vat": "n/a", "phone": "0000000000"}, {"name": "Acme Finance", "street": None}),
        (NAME, {"name": "Contec Co., Ltd."}, {"name": "Contec GmbH", "publisher": "crm"}),
        (NAME, {"name": "東京電力株式会社"}, {"name": "東北電力株式会社"}),
        (METER, MAIN, {}),
        (METER, MAIN | {"serial": "1"}, {"name": "Boiler"}),
        (PRODUCT, CAMERA, {"name": "Panasonic Lumix DMC-FZ18K Digital Camera"}),
        (PRODUCT, {"name": "Apple iPhone 12"}, {"name": "Apple iPhone 12 Pro"}),
        (PRODUCT, {"name": "Apple iPhone 12 64GB"}, {"name": "Apple iPhone 12 128GB"}),
        (PRODUCT, {"name": "Northwind rain jacket, red"}, {"name": "Northwind rain jacket, blue"}),
        (PRODUCT, {"name": "Northwind rain jacket M"}, {"name": "Northwind rain jacket XL"}),
    ],
)
def test_look_alikes_are_not_linked(location, kinds, one, changes):
    assert "a b" not in two(location, kinds, one, changes).groups


@pytest.mark.parametrize(
    ("kinds", "one", "changes"),
    [
        (METER, MAIN, {"site": "2"}),
        (METER, MAIN | EAN, {"ean": "541448820000000028"}),
        (SITE, MILL | {"name": "Shop 1"}, {"name": "Shop 2"}),
        (SITE, MILL | {"name": "Warehouse"}, {"street": "3 Park Lane", "postcode": "2000", "city": "Antwerp"}),
    ],
)
def test_plainly_different_things_do_not_trouble_a_steward(location, kinds, one, changes):
    assert two(location, kinds, one, changes).groups == {"a", "b"}


def test_every_sites_main_meter_is_its_own(location):
    meters = pl.select(key=pl.int_range(300).cast(pl.String)).with_columns(site="key", name=pl.lit("Main meter"))
    assert len(Ledger(location, METER).send(meters).groups) == 300


@pytest.mark.parametrize(
    ("kinds", "one", "changes"),
    [
        (FIRM, ACME | {"name": "Lincoln Elementary"}, {"name": "Washington High", "street": "80 High Street"}),
        (METER, EAN | {"name": "Meter 1"}, {"name": "Meter 2"}),
        (
            {"airport": "identifier", "code": "text", "length": "integer", "end": "category"},
            {"airport": "650213", "code": "EBBR", "length": "3600", "end": "07L"},
            {"length": "2900", "end": "01"},
        ),
        (
            PRODUCT | {"style": "identifier"},
            {"name": "Rain jacket, red", "style": "NW-204816"},
            {"name": "Rain jacket, blue"},
        ),
    ],
)
def test_the_members_of_a_group_are_not_joined_by_its_number(location, kinds, one, changes):
    ledger = Ledger(location, kinds).send({"a": one, "b": one | changes})
    assert "a b" not in ledger.groups
    golden = ledger.send({"c": one, "d": one | changes}, "erp").golden
    assert {golden.get("a"), golden.get("c")} & {golden.get("b"), golden.get("d")} <= {None}


def register(size):
    """Firms without duplicates."""
    return matching_sets.companies(size, duplicates=0, missing=0).records.select("key", "name", "sector")


def as_second_edition(records):
    return records.with_columns(key="new" + pl.col("key"))


def test_a_firm_does_not_join_two_sisters_that_a_tidy_list_keeps_apart(location):
    firms = register(300)
    ledger = Ledger(location, NAME).send(firms).send({"a": {"name": "Fedex"}, "b": {"name": "Honeywell"}})
    sisters = {"c": "Fedex", "d": "Fedex Freight", "e": "Honeywell Aerospace", "f": "Honeywell Technologies"}
    added = pl.DataFrame({"key": list(sisters), "name": list(sisters.values())})
    golden = ledger.send(pl.concat([as_second_edition(firms), added], how="diagonal"), "erp").golden
    assert golden["a"] == golden["c"] != golden.get("d")
    assert golden.get("e", "waits") != golden.get("f")


def test_full_copies_are_linked_though_no_field_has_a_telling_kind(location):
    kinds = {"security": "text", "sector": "category", "town": "text", "added": "date", "number": "integer"}
    firms = register(100).rename({"name": "security"})
    firms = firms.with_columns(town=pl.lit("Ghent"), added=pl.lit("2020-01-01"), number="key")
    assert not Ledger(location, kinds).send(firms).send(as_second_edition(firms), "erp").waiting


def test_a_name_that_fits_two_branches_waits_with_both(location):
    branches = {"a": MILL, "b": MILL | {"street": "3 Park Lane", "postcode": "9050"}}
    ledger = Ledger(location, SITE).send(branches).answer([("a", "b", False)]).send(branches)
    ledger.send({"c": MILL | NO_ADDRESS | {"postcode": "90"}}, "erp")
    assert (ledger.groups, sorted(ledger.candidates("c"))) == ({"a", "b"}, ["a", "b"])


def test_a_link_gives_each_fields_weight(location):
    reason = two(location, SITE, MILL | POINT, {"latitude": "51.0544", "postcode": "9100", "city": None}).reason("b")
    assert reason["weights"]["name"] > reason["weights"]["latitude"] > 0 > reason["weights"]["postcode"]
    assert reason["weights"]["city"] is None
    assert "name +" in describe(reason)
