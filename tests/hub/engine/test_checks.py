"""Checks and steps on entities that are no domain."""

import random

import pytest

from hub.batches.loads import get_batch
from hub.config.problems import InvalidConfiguration
from hub.queues.queue import work_until
from hub.undo.input import undo_batch
from tests.hub.engine.helpers import counts, send

PRODUCTS = """
[entities.product.fields]
name = {}
status = { kind = "code", values = { ACTIVE = "Active", EOL = "End of life" } }
end_date = { kind = "date" }
price = { kind = "decimal" }
cost = { kind = "decimal" }
ean = {}
markets = { kind = "country", many = true }
"""
END_OF_LIFE = 'name = "end_of_life", when = { status = "EOL" }, field = "end_date", required = true'
MARGIN = 'name = "margin", field = "price", min = "cost"'
ONE_EAN = 'name = "one_ean", field = "ean", unique = true'


def rules(entity="product", **tables):
    lines = (f"{name} = [{', '.join(f'{{ {each} }}' for each in listed)}]" for name, listed in tables.items())
    return f"[entities.{entity}]\n" + "\n".join(lines) + "\n"


def said(report):
    return [(message["key"], message["level"], message["message"]) for message in report["messages"]]


def rejected(report):
    return [key for key, level, _ in said(report) if level == "error"]


@pytest.fixture
def products(configure, upload):
    def with_rules(**tables):
        configure(rules(**tables) + PRODUCTS)
        return lambda text, **options: upload("products.csv", text, **options)

    return with_rules


def test_an_update_of_one_column_is_checked_against_the_others(products, records):
    send = products(checks=[END_OF_LIFE, MARGIN])
    assert send("key,status,price,cost,end_date\nA,Active,100,90,\nB,Active,9,,2030-01-01\n")["status"] == "done"
    report = send("key,status\nA,End of life\nB,EOL\n")
    assert counts(report, "product") == {"rejected": 1, "updated": 1}
    assert said(report) == [
        ("A", "error", "Its end_date is missing, and is needed as its status is EOL. (Check 'end_of_life'.)")
    ]
    assert said(send("key,cost\nA,500\n")) == [
        ("A", "error", "Its price, '100', is below its cost, '500'. (Check 'margin'.)")
    ]
    assert rejected(send("key,end_date\nB,\n")) == ["B"]
    assert (records("product")["A"]["status"], records("product")["A"]["cost"]) == ("ACTIVE", 90)


def test_a_warning_stores_the_record_and_flags_it(products):
    report = products(checks=[MARGIN + ', level = "warning", message = "Sold at a loss."'])("key,price,cost\nA,1,2\n")
    assert (report["status"], counts(report, "product")) == ("warning", {"created": 1})
    assert said(report) == [("A", "warning", "Sold at a loss. (Check 'margin'.)")]


def test_a_record_from_before_a_check_stays_and_can_be_changed_elsewhere(products):
    stored = "key,name,price,cost\nA,Axe,1,2\n"
    products()(stored)
    send = products(checks=[MARGIN])
    assert send(stored)["status"] == "done"
    renamed = send("key,name\nA,Adze\n")
    assert (counts(renamed, "product"), renamed["messages"][0]["code"]) == ({"updated": 1}, "flagged")
    assert rejected(send("key,cost\nA,3\n")) == ["A"]


def test_a_unique_value_stays_with_its_holder_or_goes_to_the_first_row(products, records):
    send = products(checks=[ONE_EAN, MARGIN])
    first = send("key,ean,price,cost\nX,1,1,2\nA,1,,\nB,2,,\nC,2,,\nD,,,\nE,,,\n")
    assert rejected(first) == ["X", "C"]
    assert said(first)[1][2] == "The product 'B' has the same ean. Each needs its own. (Check 'one_ean'.)"
    assert rejected(send("key,ean,name\nD,1,\nA,1,Axe\n")) == ["D"]
    assert rejected(send("key,ean\nA,2\nB,1\n")) == []
    # B cannot have 2, so it keeps the 1 that D counted on.
    assert rejected(send("key,ean\nD,1\nB,2\n")) == ["D", "B"]
    assert rejected(send("key,ean,operation\nF,1,\nB,,delete\n")) == []
    assert {key: each["ean"] for key, each in records("product").items() if each["ean"]} == {"A": "2", "F": "1"}


def test_an_undo_warns_of_a_unique_value_that_it_brings_back(products, location):
    send = products(checks=[ONE_EAN])
    send("key,ean\nA,1\n")
    deleted = send("key,operation\nA,delete\n")
    send("key,ean\nB,1\n")
    undone = work_until(undo_batch(get_batch(location, deleted["batch"]), "test"))
    (message,) = undone.messages.all()
    assert (undone.status, message.code) == ("warning", "flagged") and "'one_ean' fails for 1 of" in message.message


def test_a_upc_and_its_ean_are_one_value(configure, upload):
    configure(rules(checks=[ONE_EAN]) + PRODUCTS.replace("ean = {}", 'ean = { kind = "identifier", format = "ean" }'))
    assert rejected(upload("products.csv", "key,ean\nA,036000291452\nB,0036000291452\n")) == ["B"]
    assert rejected(upload("products.csv", "key,ean\nC,00036000291452\n")) == ["C"]


def test_a_value_can_be_unique_within_a_site_and_among_some_records(configure, upload):
    check = 'name = "numbers", field = "meter_number", unique = ["site"], when = { energy_type = ["gas", "water"] }'
    configure(rules("source", checks=[check]))
    upload("sites.csv", "key\nA\nB\n")
    meters = "key,site,meter_number,energy_type\n1,A,7,gas\n2,B,7,gas\n3,A,7,heat\n"
    assert rejected(upload("sources.csv", meters)) == []
    assert rejected(upload("sources.csv", "key,energy_type\n3,water\n")) == ["3"]
    assert rejected(upload("sources.csv", "key,site\n2,A\n")) == ["2"]


def test_a_value_that_a_refused_delete_did_not_free_is_flagged(configure, upload):
    configure(rules("site", checks=['name = "names", field = "name", unique = true']))
    upload("sites.csv", "key,name\nA,Mill\n")
    upload("sources.csv", "key,site\nM,A\n")
    report = upload("sites.csv", "key,name,operation\nB,Mill,\nA,,delete\n")
    assert [(each["key"], each["code"]) for each in report["messages"]] == [
        ("A", "still_referred_to"),
        ("B", "flagged"),
    ]


def test_landed_rows_of_one_key_get_defaults_and_checks_as_one(products, location, records):
    products(steps=STEPS[1:2], checks=[END_OF_LIFE])
    rows = [
        {"key": "A", "status": "EOL", "end_date": "2030-01-01"},
        {"key": "A", "name": "Axe"},
        {"key": "B", "name": "Bit"},
    ]
    assert rejected(send(location, "product", [*rows, {"key": "B", "status": "EOL"}])) == ["B"]
    assert {key: each["status"] for key, each in records("product").items()}["A"] == "EOL"


def test_each_item_of_a_list_is_checked_and_any_meets_a_condition(products):
    send = products(
        checks=[
            'name = "europe", field = "markets", values = ["Belgium", "FR", "DE"]',
            'name = "priced", field = "price", required = true, when = { markets = "Germany" }',
            'name = "named", field = "name", required = true, when = { markets = "" }',
        ]
    )
    assert rejected(send("key,markets\nA,BE;France\nB,BE;US\nC,FR;DE\nD,\n")) == ["B", "C", "D"]


@pytest.mark.parametrize("from_cells", [0, 10**9])
def test_typed_columns_of_built_in_entities_are_checked(configure, upload, small_chunks, from_cells):
    small_chunks(from_cells)
    configure(
        rules("site", checks=['name = "north", field = "latitude", min = 49.5, when = { country = "BE" }'])
        + rules("source", checks=['name = "tagged", field = "tags", pattern = "[a-z;]+"'])
        + rules("event", checks=['name = "lasts", field = "end", differs_from = "start", max = 2030-01-01'])
    )
    assert rejected(upload("sites.csv", "key,country,latitude\nA,BE,50\nB,BE,9\nC,FR,9\n")) == ["B"]
    assert rejected(upload("sources.csv", 'key,site,tags\nM,A,"""a;b"";c"\nN,A,a;B\n')) == ["N"]
    events = "key,site,start,end\n1,A,2026-01-01 08:00,2026-01-01T09:00+01:00\n2,A,2026-01-01 08:00,2026-01-01 09:00\n"
    assert rejected(upload("events.csv", events + "3,A,2026-01-01 08:00,2031-01-01 08:00\n")) == ["1", "3"]


STEPS = [
    'do = "lookup", field = "status", table = { "01" = "ACTIVE", gone = "EOL" }',
    'do = "default", field = "status", value = "Active"',
    'do = "default", field = "cost", value = 1.125',
    'do = "case", field = "name", to = "upper"',
    'do = "validate", field = "name", pattern = "[A-Z]+"',
]


@pytest.mark.parametrize("from_cells", [0, 10**9])
def test_steps_rewrite_what_arrives_and_a_default_replaces_no_value(products, records, small_chunks, from_cells):
    small_chunks(from_cells)
    send = products(steps=STEPS)
    assert rejected(send("key;name;status;cost\nA;axe;Gone;2,5\nB;bit;;\nC;c3;01;\n")) == ["C"]
    assert counts(send("key,name\nA,axe\nD,die\n"), "product") == {"unchanged": 1, "created": 1}
    assert {key: (each["name"], each["status"], each["cost"]) for key, each in records("product").items()} == {
        "A": ("AXE", "EOL", 2.5),
        "B": ("BIT", "ACTIVE", 1.125),
        "D": ("DIE", "ACTIVE", 1.125),
    }


def test_a_lookup_can_fill_a_typed_column_from_another(configure, upload, records):
    zones = 'do = "lookup", field = "time_zone", by = "country", table = { BE = "Europe/Brussels" }'
    configure(rules("site", steps=[zones, 'do = "default", field = "type", value = "Office"']))
    upload("sites.csv", "key,country\nA,Belgium\nB,France\n")
    assert [(each["time_zone"], each["type"]) for each in records("site").values()] == [
        ("Europe/Brussels", "Office"),
        (None, "Office"),
    ]


def random_products(chance):
    def rarely(odd, usual):
        return chance.choice(odd) if chance.random() < 0.15 else usual

    return "key,status,price,cost,ean\n" + "".join(
        f"P{n},{rarely(['EOL', ''], 'ACTIVE')},{rarely(['1', ''], '10')},5,{rarely([chance.randrange(60), ''], n)}\n"
        for n in chance.sample(range(60), 40)
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_shortcuts_change_no_verdict(configure, upload, records, new_location, small_chunks, taken, seed):
    def outcome(from_cells):
        small_chunks(from_cells)
        location, chance = new_location(), random.Random(seed)
        configure(rules(checks=[END_OF_LIFE, MARGIN, ONE_EAN]) + PRODUCTS, location=location)
        reports = [upload("products.csv", random_products(chance), location=location) for _ in range(3)]
        return [(each["counts"], each["messages"]) for each in reports], records("product", location)

    reports, stored = outcome(from_cells=0)
    assert taken["product", "created"] > 10
    assert (reports, stored) == outcome(from_cells=10**9)
    eans = [each["ean"] for each in stored.values() if each["ean"]]
    assert len(eans) == len(set(eans))
    assert all(each["status"] != "EOL" and each["price"] in (10, None) for each in stored.values())


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"checks": ['name = "a", field = "prise", required = true']}, "check 'a'.*no field 'prise'"),
        ({"checks": ['name = "a", field = "price"']}, "give pattern, or another"),
        ({"checks": ['name = "a", field = "price", min = "name"']}, "must both be numbers"),
        ({"checks": [END_OF_LIFE.replace("EOL", "Gone")]}, "checks.end_of_life: 'Gone' is not"),
        ({"checks": [MARGIN, MARGIN]}, "2 checks named 'margin'"),
        ({"steps": ['do = "default", field = "price", value = "free"']}, "steps.0: 'free'"),
        ({"steps": STEPS[::-1]}, "put it after"),
        ({"steps": ['do = "python", name = "x"']}, "is for domains"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(products, tables, words):
    with pytest.raises(InvalidConfiguration, match=words):
        products(**tables)
