"""Records sent as JSON, through the landing tables."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.batches.loads import submit_load
from hub.batches.report import report
from hub.errors import Forbidden, Refused, TooLarge
from hub.landing import reader
from hub.landing.rows import landed
from hub.models import Site, Source
from hub.queues.queue import work_until
from hub.upkeep.erase import erase_record
from tests.hub.queues.helpers import ACTOR, add, applied, filled, names, set_up, waiting_rows

CUSTOMERS = """
[domains.customer]
match = "key"
fields = { name = { kind = "text" } }
publishers = { erp = {}, crm = {} }
"""


def faults(result):
    errors = (message for message in result["messages"] if message["level"] == "error")
    return [(message["line"], message["column"], message["code"]) for message in errors]


def test_a_name_left_out_keeps_its_value_and_null_clears_it(location):
    applied(location, [{"key": "A", "name": "Old", "city": "Gent", "type": "Office", "floor": 1, "wing": "B"}])
    applied(
        location, [{"key": "A", "name": None, "type": "", "attributes": {"floor": None}}, {"key": "B", "city": "Mol"}]
    )
    site = Site.objects.of(location).get(key="A")
    assert (site.name, site.type, site.city, site.attributes) == (None, None, "Gent", {"wing": "B"})


def attributes(location):
    return dict(Site.objects.of(location).values_list("key", "attributes"))


@pytest.mark.parametrize("cut", [1, 2, 3])
def test_an_attribute_keeps_its_first_spelling_wherever_a_batch_ends(location, cut):
    records = [{"key": "A", "floor area": "1"}, {"key": "A", "Floor_Area": "2"}, {"key": "B", "FLOOR AREA": "3"}]
    applied(location, records[:cut])
    applied(location, records[cut:])
    assert attributes(location) == {"A": {"floor area": "2"}, "B": {"floor area": "3"}}


def test_a_rare_attribute_is_cleared_under_another_spelling(location):
    applied(location, [*({"key": f"A{number}"} for number in range(300)), {"key": "Z", "floor": "1", "wing": "B"}])
    result = applied(location, [{"key": " Z", "Floor": None}, {"key": "Y", "Floor": "a\0"}])
    assert attributes(location)["Z"] == {"wing": "B"}
    assert faults(result) == [(2, "floor", "nul_character")]


def test_two_spellings_in_one_record_stay_two_attributes(location):
    applied(location, [{"key": "A", "mw": "1", "MW": "2"}])
    applied(location, [{"key": "A", "MW": "3"}])
    assert attributes(location) == {"A": {"mw": "1", "MW": "3"}}


def test_numbers_arrive_exactly_whatever_the_decimal_mark(location):
    set_up(location, '[location]\ndecimal_mark = ","\n[entities.site.attributes]\narea = { kind = "decimal" }')
    applied(
        location, '[{"key": 541448820000000123, "latitude": 1.234, "area": 1.234, "price": 1.50, "n": 1e3, "b": true}]'
    )
    site = Site.objects.of(location).get()
    assert (site.key, site.latitude) == ("541448820000000123", 1.234)
    assert site.attributes == {"area": "1.234", "price": "1.50", "n": "1000", "b": "true"}


def test_sources_may_stand_in_their_site_and_lists_keep_their_items(location):
    result = applied(location, [{"Key": "A", "sources": [{"key": "M1", "Energy type": "Gas", "tags": ["b;c", "a"]}]}])
    source = Source.objects.of(location).get()
    assert result["status"] == "done"
    assert (source.site.key, source.energy_type, source.tags, source.publisher) == ("A", "gas", ["a", "b;c"], "erp")


def test_a_bad_value_rejects_its_row_alone_and_lines_count_on_across_calls(location):
    load = filled(location, [{"key": "A", "name": "a\0b"}, {"key": "B"}])
    add(
        load,
        [{"key": "C", "note": "\ud83d"}, "text", {"key": "D", "name": [[1]]}, {"key": "E", "name": "x", "Name": "y"}],
    )
    add(load, '[{"key": "F", "latitude": NaN}, {"name": "No key"}]')
    result = report(work_until(submit_load(load, actor=ACTOR)))
    assert faults(result) == [
        (1, "name", "nul_character"),
        (3, "note", "broken_text"),
        (4, None, "not_a_record"),
        (5, "name", "nested_value"),
        (6, "name", "repeated_name"),
        (7, "latitude", "not_a_number"),
        (8, "key", "missing_key"),
    ]
    assert list(names(location)) == ["B"]


TEXT = st.text(st.sampled_from("aé😀\"'\\,;%{}\n\t.N"), min_size=1, max_size=8).filter(
    lambda text: text == text.strip()
)


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.lists(st.tuples(TEXT, st.dictionaries(TEXT.map("x{}".format), TEXT, max_size=3)), min_size=1, max_size=20))
def test_any_text_comes_through_unchanged(new_location, rows):
    location = new_location()
    applied(location, [{"key": f"{n:02}", "name": name, "attributes": more} for n, (name, more) in enumerate(rows)])
    assert list(Site.objects.of(location).order_by("key").values_list("name", "attributes")) == rows


def test_rows_keep_their_order_and_attributes_across_blocks(location, monkeypatch):
    monkeypatch.setattr(reader, "FIRST_BLOCK_ROWS", 20)
    monkeypatch.setattr(reader, "CHUNK_CELLS", 60)
    records = [{"key": f"S{n % 10}", "name": str(n), f"a{n % 7}": n} for n in range(50)]
    result = applied(location, [*records, {"key": "bad", "name": "\0"}])
    assert faults(result) == [(51, "name", "nul_character")]
    assert names(location) == {f"S{n}": str(40 + n) for n in range(10)}
    assert Site.objects.of(location).get(key="S0").attributes == {f"a{n % 7}": str(n) for n in range(0, 50, 10)}


def test_too_many_names_are_refused(location, settings):
    settings.ASSAY_MAX_COLUMNS = 5
    with pytest.raises(TooLarge):
        filled(location, [dict.fromkeys("abcdef", 1)])
    load = filled(location, [dict.fromkeys(["key", *"abc"], 1)])
    add(load, [dict.fromkeys(["key", *"def"], 2)])
    assert faults(report(work_until(submit_load(load, actor=ACTOR)))) == [(None, None, "too_many_columns")]


def test_a_record_may_name_its_publisher_but_not_contradict_the_call(location):
    load = filled(location, [{"key": "A", "publisher": "any code"}, {"key": "B"}], publisher="")
    with pytest.raises(Forbidden, match="names 'crm'"):
        add(load, [{"key": "C", "sources": [{"key": "M", "Publisher": "crm"}]}])
    assert landed(load) == [("site", "any code", 1), ("site", None, 1)]


def test_a_domain_accepts_only_its_publishers(location):
    set_up(location, CUSTOMERS)
    with pytest.raises(Refused, match=r"no publisher 'sap'. Choose from: crm, erp"):
        filled(location, [{"key": "1"}], "customer", "sap")
    with pytest.raises(Refused, match="need a publisher"):
        filled(location, [{"key": "1"}], "customer", "")
    assert applied(location, [{"key": "1", "name": "Acme"}], "customer")["counts"]["customer"]["created"] == 1


def test_a_domains_only_publisher_need_not_be_named(location):
    set_up(location, CUSTOMERS.replace(", crm = {}", ""))
    load = filled(location, [{"key": "1", "name": "Acme"}], "customer", "")
    assert work_until(submit_load(load, actor=ACTOR)).status == "done"


def test_waiting_rows_survive_a_change_of_the_declarations(location):
    set_up(location, "[entities.site.attributes]\nwing = {}\nxmin = {}")
    load = filled(location, [{"key": "A", "wing": "B", "xmin": "4", "area": "12.50"}])
    set_up(location, '[entities.site.attributes]\nxmin = {}\narea = { kind = "decimal" }', replace=True)
    work_until(submit_load(load, actor=ACTOR))
    assert Site.objects.of(location).get().attributes == {"wing": "B", "xmin": "4", "area": "12.5"}


def test_a_domain_with_waiting_rows_is_not_removed(location):
    set_up(location, CUSTOMERS)
    load = filled(location, [{"key": "1"}], "customer")
    with pytest.raises(Refused, match=f"Load {load.pk} has rows"):
        set_up(location, "", replace=True)
    assert waiting_rows(load) == 1


def test_erasing_a_record_removes_its_waiting_rows_and_no_others(location):
    set_up(location, CUSTOMERS)
    applied(location, [{"email": "Ann@example.org"}], "user")
    applied(location, [{"key": "1", "name": "Acme"}], "customer")
    load = filled(location, [{"email": " ANN@example.org"}, {"email": "bo@example.org"}], "user")
    for publisher in ("erp", "crm"):
        add(load, json.dumps([{"key": "1"}]), "customer", publisher)
    erase_record(location, "user", "ann@example.org")
    erase_record(location, "customer", "1", publisher="erp")
    assert sorted(landed(load)) == [("customer", "crm", 1), ("user", "erp", 1)]
