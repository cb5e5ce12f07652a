"""A list says where things stand today, and finds them by what it shows."""

import re
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from hub.batches.loads import cancel_load, open_load
from hub.errors import Refused
from hub.golden.stewardship.quarantine import quarantined
from hub.queues.queue import get_queue, pause_queue, work_until
from hub.undo.input import undo_batch
from portal.access.accounts import create_token, set_role
from portal.admin.invitations import accept, find_invitation, invite
from tests.hub.golden.hub import Hub
from tests.portal.admin.estate import DOMAIN, FEED, feed_file, new_account, send, send_customers
from uploads.feeds.runs import deliver
from uploads.loading.json_rows import add_records


def badges(page):
    return re.findall(r'class="badge \w+">([^<]+)<', page.words.partition('id="rows"')[2])


def test_a_batch_shows_what_became_of_it(pages_of, location, configure):
    configure("[jobs.default]\napproval = true")
    pages = pages_of("steward")
    approved, discarded, waiting = (send(location, "sites.csv", f"key\n{key}\n", preview=True) for key in "ABC")
    pages.open(f"batches/{approved.pk}/approve/", {})
    cancel_load(discarded.load)
    assert badges(pages.open("batches/")) == ["Done", "Held", "Discarded", "Approved"]
    held = pages.open("batches/?status=held")
    assert (badges(held), str(waiting) in held.words) == (["Held"], True)
    assert pages.open(f"batches/?q=Batch+{waiting.pk}").address.endswith(f"/batches/{waiting.pk}/")


def test_a_feed_shows_only_what_its_runs_really_changed(pages_of, location, configure):
    configure(FEED)

    def run(content):
        return work_until(deliver(location, "estate", ContentFile(content, "estate.csv"), actor="test"))

    run(feed_file(100))
    cancel_load(run(feed_file(1)).load)
    work_until(undo_batch(run(feed_file(99)), "test"))
    page = pages_of("viewer").open("feeds/estate/")
    assert badges(page) == ["Undone", "Discarded", "Done"]
    assert page.context["chart"].bars[0].label.count("100") == len(page.context["chart"].bars) == 1
    assert ">99<" not in page.words.partition("Discarded")[2].replace("Old", "")


def test_home_names_a_queue_that_does_not_run(pages_of, location):
    pause_queue(get_queue(location, "default"))
    assert "The queue default is paused" in pages_of("viewer").open("").words


def test_a_load_is_found_by_the_publisher_of_its_rows(pages_of, location):
    ran = Hub(location, "site").put("netsuite", "A")["load"]
    waiting = open_load(location, actor="test")
    add_records(waiting, "site", "netsuite", [{"key": "B"}])
    send(location, "sites.csv", "key\nC\n")
    assert [load.pk for load in pages_of("viewer").open("loads/?q=netsuite").context["page"].rows] == [waiting.pk, ran]


def test_quarantine_keeps_its_filter_and_lists_what_was_rejected(pages_of, location, configure):
    configure(DOMAIN)
    send_customers(location, 3)
    pages, cases = pages_of("steward"), {link.key: link.pk for link in quarantined(location)}

    def keys(query):
        return [link.key for link in pages.open(f"quarantine/customer/?{query}").context["page"].rows]

    assert (keys("q=B1@EXAMPLE+bakery"), keys("q=phone")) == (["D-1"], [])
    assert pages.open(f"quarantine/customer/?q=case+{cases['D-2']}").context["case"]["key"] == "D-2"
    decision = {"case": cases["D-1"], "decision": "rejected", "next": ""}
    assert pages.open("quarantine/customer/decide/?q=b1%40", decision).address.endswith("/customer/?q=b1%40")
    assert (keys(""), keys("cause=rejected")) == (["D-0", "D-2"], ["D-1"])


def test_a_quarantined_change_stands_beside_the_old_values(pages_of, location, configure):
    configure(DOMAIN)
    hub = Hub(location)
    hub.put("erp", "E1", name="Alder", email="a@example.com")
    hub.put("erp", "E1", name="", email="new@example.com")
    page = pages_of("steward").open(f"quarantine/customer/{hub.cases()['E1']['id']}/").words
    assert "<del>a<wbr>@example.com</del>" in page and f"golden record {hub.id('E1')}</a>" in page


def test_tokens_and_invitations_say_whether_they_still_work(pages_of, location, configure):
    configure(DOMAIN)
    pages, other = pages_of("admin"), new_account(location, "admin")
    create_token(location, "viewer", actor="test", expires_at=timezone.now() - timedelta(1))
    assert ">Expired<" in pages.open("settings/tokens/").words
    with pytest.raises(Refused, match="erp"):
        create_token(location, "publisher", actor="test", publisher="ERP")

    invite(location.tenant, "late@example.com", "viewer", actor=other.username, origin="")
    set_role(location.tenant, other, "viewer", actor="test")
    assert "late@example.com" not in pages.open("settings/accounts/").words

    link = invite(location.tenant, "quick@example.com", "steward", actor="test", origin="")
    accept(find_invitation(link.split("/")[-2]), other)
    assert f"by the account {other}" in pages.open("settings/accounts/withdraw/?email=quick@example.com", {}).words
