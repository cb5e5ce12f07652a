"""Sending data: uploads, and the life cycle of a load."""

import polars as pl
import pytest

from hub.batches.maintenance import set_maintenance
from hub.db.statements import execute
from hub.models import Stream
from hub.queues.continuous import poll
from hub.queues.queue import work_until
from portal.api.bodies import RecordsParser
from tests.portal.api.helpers import Api, counts, refusal
from uploads.readers import json_flat

JSON = {"Content-Type": "application/json"}


def add(api, load, *records, entity="site", **body):
    return api.post(f"loads/{load}/records", json={"entity": entity, "records": records, **body})


def test_a_load_is_opened_filled_in_several_calls_and_submitted(api):
    opened = api.post("loads", json={"program": "nightly ETL", "description": None})
    assert (opened.status_code, opened.json()["status"]) == (201, "open")
    load = opened.json()["id"]
    assert add(api, load, {"key": "M-1", "site": "A"}, entity="source", publisher="erp").json()["added"] == 1
    add(api, load, {"key": "A", "name": "Old", "city": "Gent"}, {"key": "A", "name": "New"})

    submitted = api.post(f"loads/{load}/submit", json={"job": "default"})
    assert submitted.json()["status"] == "queued"
    assert submitted.headers["Location"].endswith(f"/batches/{submitted.json()['batch']}")
    report = api.finish(submitted)

    assert counts(report, "source") == {"created": 1}
    [site] = api.results("records/site")
    assert (site["name"], site["city"]) == ("New", "Gent")
    shown = api.read(f"loads/{load}")
    assert (shown["status"], shown["program"], shown["batches"]) == ("submitted", "nightly ETL", [report["batch"]])
    assert api.post(f"loads/{load}/submit").json()["batch"] == report["batch"]
    assert refusal(add(api, load, {"key": "B"}))[0] == 409


def test_a_cancelled_load_takes_nothing_more(api):
    load = api.post("loads").json()["id"]
    add(api, load, {"key": "A"})
    assert api.post(f"loads/{load}/cancel").json()["status"] == "cancelled"
    assert refusal(api.post(f"loads/{load}/submit"))[0] == 409
    assert [found["id"] for found in api.results("loads", status="cancelled")] == [load]
    assert api.results("loads", status="open") == []


def test_unknown_names_are_refused_with_the_valid_ones(api):
    load = api.post("loads").json()["id"]
    for response, expected, valid in [
        (api.post(f"loads/{load}/submit", json={"job": "nightly"}), (400, "unknown_job"), "default"),
        (add(api, load, {"key": "A"}, entity="building"), (400, "unknown_entity"), "site"),
        (api.post("records/building", json={"records": []}), (404, "unknown_entity"), "site"),
    ]:
        assert refusal(response) == expected
        assert valid in response.json()["detail"]


def test_a_refused_publication_leaves_no_load(api):
    assert refusal(api.post("records/site", json={"records": [{"key": "A"}], "job": "none"})) == (400, "unknown_job")
    assert api.results("loads") == []


def test_a_continuous_load_is_filled_by_its_name(api, configure, location):
    configure("[continuous_loads.stream]")
    assert add(api, "stream", {"key": "A"}).status_code == 200
    assert api.read("loads/stream")["continuous"] == "stream"
    work_until(poll(Stream.objects.of(location).get().pk))
    assert api.keys("site") == ["A"]
    assert refusal(add(api, "river", {"key": "A"}))[0] == 404


def test_json_numbers_are_kept_exactly(api, configure):
    configure('[location]\ndecimal_mark = ","\n[entities.source.attributes]\nfactor = { kind = "decimal" }')
    api.publish("site", {"key": 1001})
    body = """{"records": [
        {"key": 7, "site": 1001, "ean": 541448820000000123, "factor": 1.234, "raw": 0.10000000000000000001}
    ]}"""
    api.finish(api.post("records/source", content=body, headers={"Content-Type": "application/json"}))
    [source] = api.results("records/source")
    assert (source["key"], source["site"], source["ean"]) == ("7", "1001", "541448820000000123")
    assert source["attributes"] == {"factor": 1.234, "raw": "0.10000000000000000001"}


def test_a_bad_record_rejects_its_row_and_not_the_call(api):
    report = api.publish("site", {"key": "A"}, {"key": "B", "country": "Belgum"}, "C", {"key": "D", "name": "a\0b"})
    assert counts(report) == {"created": 1, "rejected": 3}
    assert {message["line"] for message in report["messages"] if message["level"] == "error"} == {2, 3, 4}


def test_an_upload_takes_the_options_of_the_command(api):
    text = "uid,Label,country\nA,Depot,Belgium\nB,Plant,Belgum\n"
    options = {"entity": "site", "map": ["key=uid", "name=Label"], "publisher": "erp"}
    assert api.upload("export.csv", text, **options, strict="true")["status"] == "failed"
    assert api.upload("export.csv", text, **options, preview="true")["status"] == "previewed"
    assert api.keys("site") == []
    assert counts(api.upload("export.csv", text, **options)) == {"created": 1, "rejected": 1}
    assert api.keys("site", name="Depot") == ["A"]
    assert api.results("history/site", key="A")[0]["publisher"] == "erp"


def test_an_empty_file_gets_a_report_that_says_so(api):
    report = api.upload("sites.csv", "")
    assert report["status"] == "failed"
    assert "empty" in report["messages"][0]["message"]


def test_maintenance_refuses_new_data_and_still_reads(api, location):
    load = api.post("loads").json()["id"]
    set_maintenance(location, True)
    for response in (
        api.post("loads"),
        api.post(f"loads/{load}/submit"),
        api.post("records/site", json={"records": [{"key": "A"}]}),
        api.post("uploads", files={"file": ("sites.csv", b"key\nA\n")}),
    ):
        assert refusal(response) == (503, "maintenance")
        assert int(response.headers["Retry-After"]) > 0
    assert api.keys("site") == []


def test_a_bound_token_publishes_as_its_publisher_only(api, location):
    erp = Api(location, "publisher", publisher="erp")
    erp.publish("site", {"key": "A"})
    assert api.results("history/site", key="A")[0]["publisher"] == "erp"
    for response in (
        erp.post("records/site", json={"publisher": "crm", "records": [{"key": "B"}]}),
        erp.post("records/site", json={"records": [{"key": "B", "Publisher": "crm"}]}),
        erp.post("loads", json={"publisher": "crm"}),
        erp.post("uploads", files={"file": ("sites.csv", b"key\nB\n")}, data={"publisher": "crm"}),
    ):
        assert refusal(response) == (403, "wrong_publisher")
    assert api.keys("site") == ["A"]


def test_a_bound_token_sees_only_its_own_loads_and_batches(api, location):
    erp = Api(location, "publisher", publisher="erp")
    own, other = erp.publish("site", {"key": "A"}), api.publish("site", {"key": "B"}, publisher="crm")
    others_open = api.post("loads").json()["id"]
    assert [batch["batch"] for batch in erp.results("batches")] == [own["batch"]]
    assert [load["id"] for load in erp.results("loads")] == [own["load"]]
    assert refusal(erp.get(f"batches/{other['batch']}/changes"))[0] == 404
    assert refusal(erp.post(f"loads/{others_open}/cancel"))[0] == 404


def test_a_publisher_cannot_give_up_a_stewards_undo(api, location):
    batch = api.publish("site", {"key": "A"})["batch"]
    undo = api.finish(api.post(f"batches/{batch}/undo", json={"preview": True}))
    assert refusal(Api(location, "publisher").post(f"loads/{undo['load']}/cancel")) == (403, "forbidden")


@pytest.mark.parametrize("address", ["loads/{load}/cancel", "batches/{batch}/cancel"])
def test_publishers_give_up_their_own_held_uploads_and_stewards_any(location, configure, address):
    configure("[jobs.default]\napproval = true")
    owner, other, steward = (Api(location, role) for role in ("publisher", "publisher", "steward"))
    first, second = (owner.upload("sites.csv", f"key\n{key}\n") for key in "AB")
    assert first["status"] == "held"
    assert refusal(other.post(address.format(**first))) == (403, "forbidden")
    assert owner.post(address.format(**first)).status_code == 200
    assert steward.post(address.format(**second)).status_code == 200
    assert [load["status"] for load in steward.results("loads")] == ["cancelled", "cancelled"]
    assert refusal(steward.post(f"batches/{first['batch']}/approve")) == (409, "load_closed")


def many_sites(odd='"name": "Plain"'):
    """The text of enough flat records that Polars reads them. `odd` is part of one near the end."""
    values = ['"latitude": 50.10', '"latitude": null', '"latitude": 4.0', '"latitude": "1.5"']
    sites = [f'{{"key": "S{n}", "name": "Li\\u00e8ge }}, {{ {n}", {values[n % 4]}}}' for n in range(1500)]
    sites = [site.replace("}, {", "[]") if n % 100 != 7 else site for n, site in enumerate(sites)]
    return ", ".join([*sites, f'{{"key": "odd", {odd}}}', '{"key": 12}'])


@pytest.mark.parametrize(
    ("odd", "is_flat"),
    [('"name": true', True), ('"name": "a", "name": "b"', False), ('"floor": 1e2', False), ('"name": ["a"]', False)],
)
def test_many_flat_records_land_as_they_do_when_python_reads_them(api, location, monkeypatch, odd, is_flat):
    body = f'{{"records": [{many_sites(odd)}], "entity": "site", "publisher": "erp"}}'.encode()
    assert isinstance(RecordsParser().decode(body)["records"], pl.DataFrame) == is_flat

    def landed():
        load = api.post("loads").json()["id"]
        assert api.post(f"loads/{load}/records", content=body, headers=JSON).json()["added"] == 1502
        columns = "publisher, key, name, latitude, attributes, load_marks"
        return list(
            execute(f"SELECT {columns} FROM loc_{location.pk}.landing_site WHERE load_id = {load} ORDER BY load_row")
        )

    by_polars = landed()
    monkeypatch.setattr(json_flat, "FEWEST_CHARACTERS", 10**9)
    assert by_polars == landed()
    assert [row[3] for row in by_polars[:4]] == ["50.10", "", "4", "1.5"]


@pytest.mark.parametrize(
    ("shape", "code"),
    [
        ('{"records": [%s,]}', "invalid_json"),
        ('{"records": [%s]} x', "invalid_json"),
        ('{"records": {"records": [%s]}}', "invalid_input"),
        ('{"records": [%s], "records": 1}', "invalid_input"),
        ("[%s]", "invalid_input"),
    ],
)
def test_a_fault_around_many_flat_records_is_refused(api, shape, code):
    assert refusal(api.post("records/site", content=shape % many_sites(), headers=JSON)) == (400, code)


def test_an_idempotency_key_tells_many_flat_records_from_others(api):
    def send(odd):
        body = f'{{"records": [{many_sites(odd)}]}}'
        return api.post("records/site", content=body, headers=JSON | {"Idempotency-Key": "first"})

    assert send('"name": null').json()["batch"] == send('"name":null').json()["batch"]
    assert refusal(send('"name": "null"'))[0] == 409
