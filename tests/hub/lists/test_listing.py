"""Each case runs on records and on golden records with the same values, and must find the same."""

import random

import pytest

from hub.config.document import get_configuration
from hub.errors import Refused
from hub.lists import places
from hub.lists.filters import filtered
from hub.lists.listing import Listing
from hub.lists.sorting import ordering
from hub.lists.tree import Tree
from hub.lists.words import searched
from hub.records.search import folded
from hub.upkeep.configure import configure
from tests.hub.lists.finding import matching
from tests.portal.admin.estate import send

FIELDS = """
name = {}
code = { kind = "identifier" }
town = {}
staff = { kind = "integer" }
opened = { kind = "date" }
seen = { kind = "datetime" }
open = { kind = "boolean" }
tags = { many = true }
site = { kind = "reference", entity = "site" }
owner = { kind = "reference", domain = "firm" }
y = { kind = "latitude" }
x = { kind = "longitude" }
"""
CONFIGURATION = f"""
location.time_zone = "Europe/Brussels"
[entities.shop.fields]{FIELDS}parent = {{ kind = "reference", entity = "shop" }}
[domains.store]
match = "key"
[domains.store.fields]{FIELDS}parent = {{ kind = "reference", domain = "store" }}
[domains.firm]
match = "key"
default_publisher = "erp"
fields.name = {{}}
"""
ROWS = '''key,code,name,town,staff,opened,seen,open,tags,site,owner,y,x,parent
A,a,École Straße,Ghent,900,2026-01-31,2026-07-01 00:30,yes,Red;Blå,NYC,F2,51.05,3.72,
B,b,"Ede ""50%""",Łódź,1000,2025-12-01,2026-07-01T22:30Z,no,Green,BRU,F1,51.0501,3.7201,A
C,c,eclair,ghent,,,,,,,,-33.9,151.2,B
D,d,,,-4,,,,,,,,,A
'''


@pytest.fixture(scope="module")
def location(new_location):
    location = new_location()
    configure(location, CONFIGURATION, "test")
    for name, text in {
        "sites.csv": "key,name,time_zone,Temp.max\nNYC,Harbour,America/New_York,30\nBRU,Zénith,,\n",
        "events.csv": "key,site,start\nN,NYC,2026-07-01 09:00\nL,NYC,2026-07-01 23:30\nB,BRU,2026-07-02 00:30\n",
        "sources.csv": "key,site,tags\nM1,BRU,Roof;Süd\nM2,NYC,\n",
        "users.csv": "email,sites\na@example.com,NYC;BRU\nb@example.com,BRU\n",
        "firms.csv": "key,name\nF1,Ämter\nF2,Bolt\n",
        "shops.csv": ROWS,
        "stores.csv": ROWS,
    }.items():
        assert send(location, name, text, publisher="erp").status in ("done", "warning")
    return location


def entity(location, name):
    return get_configuration(location).entity(name)


@pytest.fixture(params=["shop", "store"])
def listing(request, location):
    return Listing(location, get_configuration(location), entity(location, request.param))


def codes(listing, rows):
    return "".join(rows.values_list(listing.text(listing.field("code")), flat=True))


def found(listing, condition):
    return "".join(sorted(codes(listing, listing.rows.filter(condition))))


def test_a_search_finds_what_the_list_shows(listing):
    expected = {
        "ecole": "a",
        "STRASSE école": "a",
        "lodz": "b",
        '"50%"': "b",
        "bla": "a",
        "e.ole": "",
        "town": "",
        "harbour": "a",
        "bru zenith": "b",
        "amter": "b",
        "2026-07-01 00:30": "a",
        "2026-07-02": "b",
        "yes": "a",
    }
    searches = {text: found(listing, searched(listing, text)) for text in expected}
    # A child shows its parent's name.
    assert searches == expected | {"ecole": "abd", "STRASSE école": "abd", '"50%"': "bc"}


def test_a_name_that_the_reader_may_not_see_is_not_searched(listing):
    limited = Listing(listing.location, listing.configuration, listing.entity, [listing.entity.name])
    assert [found(limited, searched(limited, text)) for text in ("harbour", "nyc")] == ["", "a"]


def test_filters(listing):
    expected = {
        ("town", "Ghent"): "a",
        ("town", "Ghent", "Łódź"): "ab",
        ("town", ""): "d",
        ("town.not", ""): "abc",
        ("town.not", "Ghent", "ghent"): "bd",
        ("town.contains", "ODZ"): "b",
        ("staff.min", "950"): "b",
        ("staff.max", "900"): "ad",
        ("opened.min", "1 Jan 2026"): "a",
        ("seen", "2026-07-01"): "a",
        ("seen", "2026-07-02 00:30"): "b",
        ("seen", "2026-06-30T22:30Z"): "a",
        ("seen.max", "2026-07-01"): "a",
        ("open", "no"): "b",
        ("tags", "Red;Green"): "ab",
        ("site", "BRU"): "b",
        ("site.not", "nowhere"): "abcd",
        ("owner", "F2"): "a",
        ("owner.contains", "bol"): "a",
        ("name.max", "ecole z"): "ac",
    }
    assert {case: found(listing, filtered(listing, {case[0]: case[1:]})) for case in expected} == expected


def test_a_person_need_not_type_a_filter_exactly(listing):
    expected = {("town", "GHENT"): "ac", ("town", "ghen"): "", ("tags", "bla"): "a", ("site", "zenith"): "b"}
    assert {case: found(listing, filtered(listing, {case[0]: case[1:]}, loosely=True)) for case in expected} == expected


def test_any_column_sorts_as_it_is_shown_with_empty_values_last(listing):
    expected = {
        "name": "cabd",
        "-name": "bacd",
        "staff": "dabc",
        "site": "ab",
        "owner": "ba",
        "-seen": "ba",
        "tags": "ab",
    }
    orders = {sort: codes(listing, listing.rows.order_by(*ordering(listing, sort))) for sort in expected}
    assert {sort: order[: len(expected[sort])] for sort, order in orders.items()} == expected


def test_an_event_is_found_by_the_time_on_the_clocks_of_its_site(location):
    def events(search="", **filters):
        filters = {name.replace("_", "."): [text] for name, text in filters.items()}
        return "".join(sorted(map(str, matching(location, entity(location, "event"), search, filters))))

    assert [events(start="2026-07-01 09:00"), events(start="2026-07-01"), events(start="2 July 2026")] == [
        "N",
        "LN",
        "B",
    ]
    assert [events(start_min="2026-07-02"), events(start_max="2026-07-01 12:00"), events(start="2026-07-01 00:00")] == [
        "B",
        "N",
        "",
    ]
    assert [events("2026-07-01"), events("nyc 23:30")] == ["LN", "L"]


def test_every_built_in_column_is_sorted_searched_and_filtered(location):
    for name in ("site", "source", "event", "user"):
        listing = Listing(location, get_configuration(location), entity(location, name))
        for field in listing.entity.fields:
            assert len(listing.rows.order_by(*ordering(listing, field.name))) == listing.rows.count()
            assert not listing.rows.filter(filtered(listing, {f"{field.name}.contains": ["9.87"]}))
    assert list(map(str, matching(location, entity(location, "user"), "harbour"))) == ["a@example.com"]
    assert list(map(str, matching(location, entity(location, "source"), "", {"tags": ["sud"]}, True))) == ["M1"]
    assert list(map(str, matching(location, entity(location, "site"), "", {"attributes.Temp.max": ["30"]}))) == ["NYC"]
    with pytest.raises(Refused, match="at most 20 words"):
        matching(location, entity(location, "site"), " ".join(map(str, range(21))))


def test_a_search_agrees_with_folding_both_texts(new_location):
    location, chance = new_location(), random.Random(7)
    names = {f"#{n}": "".join(chance.choices("eÉèoÖøıİiЙиΣςż[]^\\.-*(%_'", k=6)) for n in range(60)}
    send(location, "sites.csv", "key,city\n" + "".join(f"{key},<{name}>\n" for key, name in names.items()))
    for name in list(names.values())[:25]:
        part = name[2:4]
        expected = {key for key, each in names.items() if folded(part) in folded(each)}
        assert set(map(str, matching(location, entity(location, "site"), part))) == expected, part


def test_near_places_are_one_cluster_until_the_map_is_close(listing):
    everything = filtered(listing, {})
    assert places.extent(listing, everything) == {
        "count": 3,
        "south": -33.9,
        "west": 3.72,
        "north": 51.0501,
        "east": 151.2,
    }
    world = places.clusters(listing, everything, places.View(-90, -200, 90, 200, 2))
    assert {(each["count"], each.get("title")) for each in world} == {(2, None), (1, "eclair")}
    assert places.extent(listing, filtered(listing, {"name.contains": ["50%"]}))["count"] == 1
    close = places.clusters(listing, everything, places.View(51, 3, 52, 4, 20))
    assert [each["count"] for each in close] == [1, 1]


def test_a_tree_counts_children_and_descendants(listing):
    tree = Tree(listing, listing.field("parent"))
    ((top, _, title),) = tree.level(None)
    assert (title, tree.children[top], tree.descendants([top])) == ("École Straße", 2, {top: 3})
    assert next(title for *_, title in tree.level(top)) == 'Ede "50%"'
