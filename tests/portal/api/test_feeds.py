"""Feeds: handing over a file, and fetching what differed."""

import pytest

from tests.portal.api.helpers import Api, refusal

FEED = '[feeds.estate]\npath = "sites*.csv"\nentity = "site"\nkey = ["uid"]\npublisher = "erp"'


@pytest.fixture(autouse=True)
def feed(configure):
    configure(FEED)


def deliver(api, *rows, **options):
    return api.upload("sites.csv", "\n".join(["uid,name", *rows]), "feeds/estate", **options)


def test_a_delivery_loads_its_differences_and_keeps_them(api):
    assert refusal(api.get("feeds/estate/delta"))[0] == 404
    first = deliver(api, "A,Depot", "B,Plant", "C,Store")
    second = deliver(api, "A,Depot", "B,Works", "D,Mill")
    counts = {"old": 3, "new": 3, "added": 1, "updated": 1, "deleted": 1}
    assert (second["feed"], api.keys("site")) == (counts, ["A", "B", "D"])

    delta = api.get("feeds/estate/delta")
    assert delta.headers["Content-Disposition"] == 'attachment; filename="source_delta.csv"'
    assert set(delta.iter_lines()) == {
        "uid,name,il_modification_status",
        "B,Works,updated",
        "C,Store,removed",
        "D,Mill,new",
    }
    assert delta.text == api.get(f"batches/{second['batch']}/delta").text
    assert list(api.get("feeds/estate/stat").iter_lines()) == ["old,new,added,updated,deleted", "3,3,1,1,1"]
    assert list(api.get(f"batches/{first['batch']}/stat").iter_lines())[1] == "0,3,3,0,0"

    runs = api.results("feeds/estate/runs", limit=1)
    assert [run["batch"] for run in runs] == [second["batch"], first["batch"]]
    assert (runs[0]["counts"], runs[0]["file"], runs[0]["status"]) == (counts, "sites.csv", "done")


def test_a_held_delivery_waits_for_a_steward(api, location):
    deliver(api, *(f"S{n},Site" for n in range(10)))
    publisher = Api(location, "publisher")
    held = deliver(publisher, "S0,Site")
    assert (held["status"], len(api.keys("site"))) == ("held", 10)
    assert refusal(publisher.post(f"batches/{held['batch']}/approve"))[0] == 403
    api.finish(api.post(f"batches/{held['batch']}/approve"))
    assert api.keys("site") == ["S0"]


def test_a_feed_is_run_now(api):
    assert refusal(api.post("feeds/estate/run")) == (400, "no_file")
    deliver(api, "A,Depot")
    [started] = api.post("feeds/estate/run", json={"full": True}).json()["results"]
    assert api.results("feeds/estate/runs")[0]["batch"] == started["batch"]
    assert refusal(api.post("feeds/other/run")) == (404, "unknown_feed")


def test_a_bound_token_reaches_only_its_publishers_feeds(location):
    erp, crm = (Api(location, "publisher", publisher=code) for code in ("erp", "crm"))
    assert deliver(erp, "A,Depot")["status"] == "done"
    assert ([feed["name"] for feed in erp.results("feeds")], crm.results("feeds")) == (["estate"], [])
    assert refusal(crm.post("feeds/estate", files={"file": ("a.csv", b"uid\nB")})) == (403, "wrong_publisher")
    assert refusal(crm.get("feeds/estate/delta")) == (403, "wrong_publisher")
