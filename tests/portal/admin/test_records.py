from urllib.parse import urlencode

import pytest

from hub.batches.maintenance import set_maintenance
from hub.db import seeking
from hub.models import Batch
from tests.portal.admin.estate import send


def test_only_an_admin_edits_in_maintenance(pages_of, location, records):
    send(location, "sites.csv", "key\nA\n")
    set_maintenance(location, True)
    assert "takes no new data" in pages_of("steward").open("records/site/delete/?key=A", {}).words
    assert list(records("site")) == ["A"]
    pages_of("admin").open("records/site/delete/", {"key": "A"})
    assert "Deleted</strong> in" in pages_of("viewer").open("records/site/record/?key=A").words


@pytest.mark.parametrize("key", ["../a/b?c#d", "100% é&x=y"])
def test_any_key_has_a_page(pages_of, location, key):
    send(location, "sites.csv", f"key\n{key}\n")
    assert pages_of("viewer").open("records/site/record/?" + urlencode({"key": key})).context["key"] == key


@pytest.mark.parametrize("sort", ["key", "-key"])
def test_a_search_finds_each_match_once_also_beyond_what_the_index_walks(pages_of, location, monkeypatch, sort):
    monkeypatch.setattr(seeking, "WALKED", 40)
    send(location, "sites.csv", "key,name\nodd,\n" + "".join(f"K{n:03},{'odd' * (n % 3 == 1)}\n" for n in range(330)))
    pages, address, found = pages_of("viewer"), f"records/site/?q=odd&sort={sort}", []
    while address:
        response = pages.open(address)
        found += keys(response)
        address = response.context["page"].next
    assert found == ["odd", *sorted((f"K{n:03}" for n in range(1, 330, 3)), reverse=sort == "-key")]


def test_the_export_is_of_the_filtered_list(pages_of, location):
    send(location, "sites.csv", "key,country,Floor\nA,BE,1\nB,FR,1\nC,BE,2\n")
    exported = pages_of("viewer").open("records/site/export/csv?is.country=Belgium&field=attributes.Floor&value=1")
    assert [line.split(b",")[0] for line in exported.getvalue().splitlines()[1:]] == [b"A"]


def test_erasing_asks_for_the_key_and_offers_to_delete_the_files(pages_of, location, records):
    batch, pages = send(location, "users.csv", "email\nan@example.com\n"), pages_of("admin")
    address = "records/user/erase/?key=an@example.com"
    assert "Nothing was erased" in pages.open(address, {"key": "yes"}).words
    assert "users.csv" in pages.open(address, {"key": "an@example.com"}).words
    assert pages.open("records/user/record/?key=an@example.com").status_code == 404
    pages.open("files/delete/", {"load": batch.load_id})
    assert pages.open(f"batches/{batch.pk}/file").status_code == 404
    assert "an@example.com" not in pages.open("settings/log/").words


@pytest.mark.parametrize(
    "path",
    [
        "records/site/?q=%00",
        "records/site/?field=nothing",
        "batches/?after=x",
        "records/site/?sort=name&shown=-1",
        "records/site/export/pdf",
    ],
)
def test_a_mistyped_address_is_explained(pages_of, location, path):
    assert pages_of("viewer").open(path).status_code == 400
    assert not Batch.objects.of(location).exists()


def test_names_that_a_template_could_mistake_for_its_own(pages_of, location, configure):
    configure(
        '[entities.site.attributes]\nentity = {}\nitems = { values = ["items"] }\n[domains.items.fields]\nvalues = {}'
    )
    site = send(location, "sites.csv", "key,entity,items\nA,Acme NV,items\n")
    item = send(location, "items.csv", "key,values\nI-1,Bolt\n", publisher="erp")
    pages = pages_of("steward")
    assert "Acme NV" in pages.open("records/site/edit/?key=A").words
    assert "<dt>items</dt>" in pages.open(f"batches/{site.pk}/").words
    assert ">Items</th>" in pages.open(f"batches/{item.pk}/").words
    assert "Bolt" in pages.open("golden/items/").words


def test_a_mistyped_filter_stays_where_it_can_be_corrected(pages_of, location):
    send(location, "sites.csv", "key,country\nA,BE\n")
    listed = pages_of("viewer").open("records/site/?is.country=Belgum")
    assert "Did you mean 'Belgium'?" in listed.words
    assert 'name="is.country" value="Belgum"' in listed.words
    assert listed.context["rows"] == []


def test_all_users_of_a_site_are_found_whatever_its_key(pages_of, location):
    send(location, "sites.csv", 'key,name\n"A;B",Gare\n')
    send(location, "users.csv", "email,sites\n" + "".join(f'u{n}@example.com,"""A;B"""\n' for n in range(11)))
    pages = pages_of("viewer")
    users = pages.open("records/site/record/?key=A%3BB").context["related"][-1]
    assert len(pages.open(users["all"]).context["rows"]) == 11


def test_a_deletion_that_is_rejected_does_not_say_applied(pages_of, location):
    send(location, "sites.csv", "key\nA\n")
    send(location, "sources.csv", "key,site\nM,A\n")
    report = pages_of("steward").open("records/site/delete/?key=A", {}).words
    assert "Nothing was changed.</strong> It rejected 1 site" in report
    assert "Undo…" not in report
    assert "Line 1" not in report


def keys(response):
    return [key for key, _ in response.context["rows"]]


@pytest.mark.parametrize(
    ("sort", "order"),
    [("name", "CDAB"), ("-name", "ADCB"), ("latitude", "BADC"), ("attributes.Floor", "CADB"), ("-key", "DCBA")],
)
def test_a_list_is_sorted_as_a_person_would_with_empty_values_last(pages_of, location, sort, order):
    send(location, "sites.csv", "key,name,latitude,Floor\nA,Zoo,9,1000\nB,,-3,\nC,annex,,900\nD,École,10,ground\n")
    assert keys(pages_of("viewer").open(f"records/site/?sort={sort}")) == list(order)


def test_a_sorted_search_goes_on_where_it_stopped(pages_of, location):
    send(location, "sites.csv", "key,name\nX,Shed\n" + "".join(f"K{n:02},Store {99 - n}\n" for n in range(60)))
    pages = pages_of("viewer")
    first = pages.open("records/site/?sort=name&q=store")
    second = pages.open(first.context["page"].next)
    assert keys(first) + keys(second) == [f"K{n:02}" for n in reversed(range(60))]
    assert second.context["page"].next is None


def test_a_key_is_suggested_at_once_and_a_name_by_the_search_that_follows(pages_of, location):
    send(location, "sites.csv", "key,name\nK,\nZOO-1,Aviary\n")
    pages = pages_of("viewer")
    assert [option["key"] for option in pages.open("suggest/site/?q=zoo").json()["options"]] == ["ZOO-1"]
    searched = pages.open(pages.open("suggest/site/?q=avia").json()["next"]).json()
    assert ([option["name"] for option in searched["options"]], searched["next"]) == (["Aviary"], None)


def test_counts_without_rows_say_why(pages_of, location):
    send(location, "sites.csv", "key\nA\n")
    batch = send(location, "sites.csv", "key\nA\nB\nB\n")
    report = pages_of("viewer").open(f"batches/{batch.pk}/").words
    assert "An unchanged row says what was already stored. A repeat has" in report


def test_history_names_its_time_zone(pages_of, location, configure):
    configure('[location]\ntime_zone = "Asia/Tokyo"')
    batch = send(location, "sites.csv", "key\nA\n")
    Batch.objects.of(location).filter(pk=batch.pk).update(finished_at="2020-03-01T23:30Z")
    record = pages_of("viewer").open("records/site/record/?key=A").words
    assert "Times in Asia/Tokyo" in record
    assert "2 Mar 2020, 08:30 JST" in record
