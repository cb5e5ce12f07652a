"""Nothing is overwritten, cleared or lost without the person having seen it."""

import pytest

from hub.models import Batch
from hub.queues.queue import work_until
from tests.hub.golden.hub import Hub
from tests.portal.admin.estate import DOMAIN, send


def filled(page, **changes):
    """What a browser sends for the form of this page."""
    form = page.context["form"]
    shown = {field.html_name: field.value() or "" for field in form}
    before = {field.html_initial_name: field.initial or "" for field in form}
    return shown | before | changes


@pytest.mark.parametrize("kind", ["site", "customer"])
def test_an_edit_that_waited_does_not_overwrite_another(pages_of, location, configure, records, monkeypatch, kind):
    configure(DOMAIN)
    send(location, "sites.csv", "key,name\nA,Depot\n")
    hub = Hub(location)
    hub.put("erp", "E1", name="Depot")
    address = "records/site/edit/?key=A" if kind == "site" else f"golden/customer/{hub.id('E1')}/edit/"
    pages = pages_of("steward")
    monkeypatch.setattr("portal.admin.pages.edits.wait_for", lambda batch, seconds: batch)
    for change in ({"name": "First"}, {"name": "Second"}, {"name": "First"}):
        pages.open(address, filled(pages.open(address), **change))
    first, second, same = map(work_until, Batch.objects.of(location).filter(status="queued").order_by("pk"))
    assert (records("site")["A"] if kind == "site" else hub.golden("E1"))["name"] == "First"
    assert [(each.code, "'First'" in each.message) for each in second.messages.all()] == [("edited_meanwhile", True)]
    assert (first.status, same.status) == ("done", "done")


def test_the_form_of_a_deleted_record_keeps_its_input(pages_of, location, records):
    send(location, "sites.csv", "key,name\nA,Depot\n")
    pages, address = pages_of("publisher"), "records/site/edit/?key=A"
    typed = filled(pages.open(address), city="Ghent")
    send(location, "sites.csv", "key,operation\nA,delete\n")
    warned = pages.open(address, typed)
    assert "Nothing was saved" in warned.words and 'value="Ghent"' in warned.words and records("site") == {}
    pages.open(address, filled(warned))
    assert (records("site")["A"]["name"], records("site")["A"]["city"]) == ("Depot", "Ghent")


def test_a_time_is_read_in_the_zone_that_the_form_named(pages_of, location, records):
    send(location, "sites.csv", "key,time_zone\nNY,America/New_York\nBRU,Europe/Brussels\n")
    send(location, "events.csv", "key,site,start\nE,NY,2026-07-01 09:00\n")
    pages, address = pages_of("publisher"), "records/event/edit/?key=E"
    asked = pages.open(address, filled(pages.open(address), site="BRU", start="2026-07-01 18:00"))
    assert "In Europe/Brussels, unless" in asked.words and records("event")["E"]["site"] == "NY"
    pages.open(address, filled(asked))
    assert records("event")["E"]["start"] == "2026-07-01T16:00:00+00:00"


def test_a_delete_first_names_what_depends_on_the_record(pages_of, location, records):
    send(location, "sites.csv", "key\nS\n")
    send(location, "sources.csv", "key,site\n" + "".join(f"M{number:02},S\n" for number in range(14, 0, -1)))
    send(location, "events.csv", "key,site,start,sources\nE1,S,2026-07-01 09:00,M01\n")
    pages = pages_of("publisher")
    assert "1 event (E1)" in pages.open("records/source/record/?key=M01").context["question"]
    assert "14 sources (M01, M02, M03, …)" in pages.open("records/site/record/?key=S").context["question"]
    assert pages.open("records/source/delete/", {"key": ["M01", "M02"]}).context["batch"].status == "previewed"
    assert pages.open("records/source/delete/", {"key": ["M02"]}).context["batch"].status == "done"
    assert records("event")["E1"]["sources"] == ["M01"]


def test_a_golden_record_shows_its_winners_among_many_and_names_a_tie(pages_of, location, configure):
    configure(DOMAIN.replace(", multiple_links = false", ""))
    hub = Hub(location)
    hub.send("crm", *({"key": f"C{n:02}", "name": f"Alder {n}", "email": "a@example.com"} for n in range(25)))
    hub.put("crm", "C24", phone="+32 2 555 01 01")
    page = pages_of("viewer").open(f"golden/customer/{hub.id('C00')}/").words
    assert "20 of 25 contributions" in page and "A tie, decided by the alphabet" in page
    assert '<span class="muted">C24</span>' in page
