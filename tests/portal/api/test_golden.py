"""Golden records, channels, quarantine and stewards' decisions."""

import pytest

from tests.portal.api.helpers import Api, refusal

DOMAIN = """
[domains.customer.fields]
name = { kind = "organisation", required = true }
email = { kind = "email" }
staff = { kind = "integer" }

[[domains.customer.rules]]
exact = ["email"]

[domains.customer.publishers]
erp = { channel = true, multiple_links = false }
crm = { channel = true }
"""
ACME = {"name": "Acme", "email": "info@acme.example"}
BOLT = {"name": "Bolt", "email": "info@bolt.example"}


@pytest.fixture(autouse=True)
def domain(configure):
    configure(DOMAIN)


def send(api, publisher, key, fields):
    report = api.publish("customer", {"key": key, **fields}, publisher=publisher)
    found = api.results("records/customer", publisher=publisher, key=key)
    return found[0]["golden_id"] if found else report


def open_channel(api, publisher):
    assert api.post(f"initial-load/customer/{publisher}/start").json()["initial_load"] == "loading"
    api.finish(api.post(f"initial-load/customer/{publisher}/finish"))


def decide(api, path, **body):
    report = api.finish(api.post(path, json=body))
    assert report["status"] in (["previewed"] if body.get("preview") else ["done", "warning"]), report["messages"]


def links(api, golden_id):
    [record] = api.results("records/customer", golden_id=golden_id)
    return [link["key"] for link in record["links"]]


def test_a_channel_opens_after_the_initial_load_and_an_ack_links_the_new_key(api):
    assert refusal(api.get("channels/customer/erp"))[0] == 409
    open_channel(api, "erp")
    golden_id = send(api, "crm", "C-1", ACME)
    [request] = api.results("channels/customer/erp", limit=1)
    assert (request["operation"], request["golden_id"], request["key"]) == ("create", golden_id, None)
    assert api.results("channels/customer/erp") == [request]
    assert [state["backlog"] for state in api.results("publishers")] == [1, 0]

    for wrong in (
        {"id": -1},
        {"id": 2**63},
        {"id": 1.5},
        {"key": "a\0"},
        {"key": True},
        {"key": "k" * 1001},
        {"ky": 1},
    ):
        refused = api.post("channels/customer/erp/ack", json={"requests": [{"id": request["id"]} | wrong]})
        assert refused.status_code == 400, wrong
    ack = {"requests": [{"id": request["id"], "key": 77}]}
    assert api.post("channels/customer/erp/ack", json=ack).json() == {"acked": 1, "parked": 0}
    assert api.post("channels/customer/erp/ack", json=ack).json() == {"acked": 0, "parked": 0}
    assert (api.results("channels/customer/erp"), links(api, golden_id)) == ([], ["C-1", "77"])


def test_only_one_initial_load_runs_at_a_time(api):
    api.post("initial-load/customer/erp/start")
    assert refusal(api.post("initial-load/customer/crm/start"))[0] == 409
    assert refusal(api.post("initial-load/customer/shop/start")) == (404, "unknown_publisher")
    assert refusal(api.post("initial-load/supplier/erp/start")) == (404, "unknown_domain")


def test_a_viewers_look_is_not_the_publishers_reading(api, location):
    open_channel(api, "erp")
    send(api, "crm", "C-1", ACME)
    assert len(Api(location, "viewer").results("channels/customer/erp")) == 1
    send(api, "crm", "C-1", {"name": "Acme Europe"})
    assert [request["fields"]["name"] for request in api.results("channels/customer/erp")] == ["Acme Europe"]


def test_an_ack_with_an_error_parks_the_request_for_a_steward(api):
    open_channel(api, "erp")
    send(api, "crm", "C-1", ACME)
    for settle, left in (("retry", 1), ("drop", 0)):
        [request] = api.results("channels/customer/erp")
        api.post("channels/customer/erp/ack", json={"requests": [{"id": request["id"], "error": "No VAT number"}]})
        [parked] = api.results("parked/customer")
        assert parked["error"] == "No VAT number"
        assert api.post(f"parked/customer/{parked['id']}/{settle}").status_code == 200
        assert len(api.results("channels/customer/erp")) == left


def test_quarantine_shows_candidates_and_takes_decisions(api):
    acme, bolt = send(api, "erp", "E-1", ACME), send(api, "crm", "C-1", BOLT)
    api.publish("customer", *({"key": key, **ACME} for key in ("E-2", "E-3", "E-4")), publisher="erp")
    cases = api.results("quarantine/customer", cause="multiple_links", limit=2)
    assert [(case["key"], case["candidates"][0]["golden_id"]) for case in cases] == [
        (f"E-{n}", acme) for n in (2, 3, 4)
    ]
    assert api.results("quarantine/customer", publisher="crm") == []

    decide(api, "quarantine/customer/link", id=cases[0]["id"], golden_id=bolt, preview=True)
    assert links(api, bolt) == ["C-1"]
    decide(api, "quarantine/customer/link", id=cases[0]["id"], golden_id=bolt)
    decide(api, "quarantine/customer/reject", ids=[cases[1]["id"]], reason="A duplicate")
    decide(api, "quarantine/customer/create", ids=[cases[2]["id"]])
    assert api.results("quarantine/customer") == []
    assert (links(api, bolt), len(api.results("records/customer"))) == (["C-1", "E-2"], 3)


def test_golden_records_are_merged_split_and_overridden(api):
    acme, bolt = send(api, "erp", "E-1", ACME), send(api, "crm", "C-1", BOLT)
    since = api.read("records/customer", changed_since=0)["up_to"]
    decide(api, f"golden/customer/{acme}/merge", golden_ids=[bolt])
    assert links(api, bolt) == links(api, acme) == ["C-1", "E-1"]
    changed = api.results("records/customer", changed_since=since, limit=1)
    assert [record["golden_id"] for record in changed] == [acme, bolt]
    assert changed[1] == {"golden_id": bolt, "merged_into": acme, "operation": "delete"}

    decide(api, f"golden/customer/{acme}/split", links=[{"publisher": "crm", "key": "C-1"}])
    decide(api, f"golden/customer/{acme}/override", values={"staff": 12, "email": None})
    decide(api, f"golden/customer/{acme}/lift", names=["email"])
    fields = {field["name"]: field for field in api.read(f"golden/customer/{acme}")["fields"]}
    assert (fields["staff"]["value"], fields["staff"]["overridden"]) == (12, True)
    assert (fields["email"]["value"], fields["email"]["source"]["key"]) == (ACME["email"], "E-1")
    assert [change["operation"] for change in api.results(f"golden/customer/{acme}/history")] == [
        "create",
        *["update"] * 4,
    ]


def test_golden_records_are_filtered_and_searched(api):
    acme, bolt = send(api, "erp", "E-1", ACME), send(api, "crm", "C-1", BOLT)
    for query, found in [
        ({"limit": 1}, [acme, bolt]),
        ({"email": "INFO@acme.example"}, [acme]),
        ({"search": "bolt"}, [bolt]),
        ({"publisher": "crm"}, [bolt]),
        ({"key": ""}, []),
    ]:
        assert [record["golden_id"] for record in api.results("records/customer", **query)] == found
    assert list(api.get("exports/customer?links=true").iter_lines())[1:] == [f"{acme},erp,E-1", f"{bolt},crm,C-1"]


def test_a_bound_token_reads_and_publishes_as_its_publisher_only(api, location):
    open_channel(api, "erp")
    golden_id = send(api, "erp", "E-1", ACME)
    send(api, "erp", "E-2", ACME)
    crm = Api(location, "steward", publisher="crm")
    for response in (
        crm.get("channels/customer/erp"),
        crm.post("channels/customer/erp/ack", json={"requests": []}),
        crm.post("initial-load/customer/erp/start"),
        crm.get("history/customer?key=E-1&publisher=erp"),
        crm.get("quarantine/customer?publisher=erp"),
        crm.get(f"golden/customer/{golden_id}"),
        crm.post(f"golden/customer/{golden_id}/lift", json={"names": ["name"]}),
    ):
        assert refusal(response) == (403, "wrong_publisher")
    assert crm.results("quarantine/customer") == crm.results("history/customer", key="E-1") == []
    assert [state["publisher"] for state in crm.results("publishers")] == ["crm"]
    report = crm.upload("customers.csv", "publisher,key,name\nerp,E-1,Taken over\n")
    assert [message["code"] for message in report["messages"]] == ["wrong_publisher"]


def test_a_client_learns_the_golden_ids_of_what_it_sent(api):
    golden_id = send(api, "erp", "E1", ACME)
    for _ in range(2):
        report = api.publish("customer", {"key": "C1", **ACME}, {"key": "C2"}, publisher="crm")
        assert [(link["key"], link["golden_id"], link["cause"]) for link in report["links"]] == [
            ("C1", golden_id, None),
            ("C2", None, "missing_value"),
        ]
    report = api.publish("customer", {"key": "C1", "staff": 3}, {"key": "C3", **BOLT}, publisher="crm")
    assert api.results(f"batches/{report['batch']}/links", limit=1) == report["links"]
    assert report["golden"] == {"customer": {"created": 1, "updated": 1, "merged": 0, "ended": 0, "linked": 0}}
    merged = api.finish(
        api.post(f"golden/customer/{golden_id}/merge", json={"golden_ids": [report["links"][1]["golden_id"]]})
    )
    assert merged["golden"]["customer"].items() >= {"created": 0, "merged": 1, "ended": 0, "linked": 1}.items()


def test_a_steward_adds_edits_and_ends_a_golden_record(api, location):
    (link,) = api.publish("customer", {"golden_id": None, **ACME})["links"]
    (record,) = api.results("records/customer")
    with Api(location, "publisher") as publisher:
        assert [each["code"] for each in publisher.publish("customer", record | {"staff": 9})["messages"]] == [
            "needs_steward"
        ]
    assert api.publish("customer", record | {"staff": 5})["messages"] == []
    fields = api.read(f"golden/customer/{link['golden_id']}")["fields"]
    assert [(field["name"], field["value"]) for field in fields if field["overridden"]] == [("staff", 5)]
    decide(api, f"golden/customer/{link['golden_id']}/end")
    assert api.results("records/customer") == []
