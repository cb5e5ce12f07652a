"""Reports, messages, changes and files, and approving, undoing and cancelling."""

import json
from io import BytesIO

import openpyxl
import pytest

from portal.downloads import safe_name
from tests.portal.api.helpers import counts, refusal


def test_a_preview_shows_its_changes_and_is_approved_once(api):
    api.publish("site", {"key": "A", "city": "Gent"})
    preview = api.publish("site", {"key": "A", "city": "Liège"}, {"key": "B"}, preview=True)
    changes = api.results(f"batches/{preview['batch']}/changes", operation="update")
    assert [(change["before"], change["after"]) for change in changes] == [({"city": "Gent"}, {"city": "Liège"})]
    assert api.keys("site") == ["A"]

    approved = api.finish(api.post(f"batches/{preview['batch']}/approve"))
    assert (approved["status"], api.keys("site")) == ("done", ["A", "B"])
    assert api.post(f"batches/{preview['batch']}/approve").json()["batch"] == approved["batch"]
    assert refusal(api.post(f"batches/{approved['batch']}/approve")) == (409, "not_approvable")


def test_an_undo_is_previewed_applied_and_refused_a_second_time(api):
    batch = api.publish("site", {"key": "A"})["batch"]
    assert api.finish(api.post(f"batches/{batch}/undo", json={"preview": True}))["status"] == "previewed"
    assert api.keys("site") == ["A"]
    assert counts(api.finish(api.post(f"batches/{batch}/undo"))) == {"deleted": 1}
    assert refusal(api.post(f"batches/{batch}/undo"))[0] == 409
    assert [change["operation"] for change in api.results("history/site", key="A", limit=1)] == ["create", "delete"]


def test_a_queued_batch_is_cancelled_and_an_ended_one_is_not(api):
    queued = api.post("records/site", json={"records": [{"key": "A"}]}).json()["batch"]
    cancelled = api.post(f"batches/{queued}/cancel")
    assert (cancelled.status_code, cancelled.json()["status"]) == (200, "cancelled")
    done = api.publish("site", {"key": "B"})["batch"]
    assert refusal(api.post(f"batches/{done}/cancel"))[0] == 409
    assert api.keys("site") == ["B"]


def test_a_failed_batch_is_run_again(api):
    failed = api.publish("source", {"key": "M", "site": "A"}, strict=True)
    api.publish("site", {"key": "A"})
    assert counts(api.finish(api.post(f"batches/{failed['batch']}/run-again")), "source") == {"created": 1}
    assert [batch["batch"] for batch in api.results("batches", status="failed")] == [failed["batch"]]
    assert len(api.results("batches", load=failed["load"])) == 2


def test_a_queue_is_paused_and_resumed(api):
    assert api.post("queues/default/pause").json()["paused"] is True
    waiting = api.post("records/site", json={"records": [{"key": "A"}]})
    assert api.results("queues") == [{"name": "default", "paused": True, "stopped_by": None, "unfinished": 1}]
    assert api.post("queues/default/resume").json()["paused"] is False
    assert api.finish(waiting)["status"] == "done"
    assert refusal(api.post("queues/other/pause")) == (404, "unknown_queue")


def test_messages_and_changes_are_paged_in_full(api):
    good, bad = ([{"key": f"{country}{n}", "country": country} for n in range(120)] for country in ("BE", "Belgum"))
    report = api.publish("site", *good, *bad)
    path = f"batches/{report['batch']}"
    assert (len(report["messages"]), report["messages_total"]) == (100, 120)
    assert [message["line"] for message in api.results(f"{path}/messages", limit=50)] == list(range(121, 241))
    assert api.results(f"{path}/messages", level="warning") == []

    changes = api.results(f"{path}/changes", limit=50)
    assert {change["key"] for change in changes} == {record["key"] for record in good}
    assert [json.loads(line) for line in api.get(f"{path}/changes.jsonl").iter_lines()] == changes


def test_the_original_file_comes_back_as_bytes_that_no_browser_runs(api):
    text = "key,name\r\nA,<script>alert(1)</script>\r\n"
    batch = api.upload("Bâtiments.html", text, entity="site")["batch"]
    response = api.get(f"batches/{batch}/file")
    assert response.content == text.encode()
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.headers["Content-Disposition"] == "attachment; filename*=utf-8''B%C3%A2timents.html"
    assert refusal(api.get(f"batches/{api.publish('site', {'key': 'B'})['batch']}/file")) == (404, "no_file")


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("../../a.csv", "a.csv"),
        ("C:\\b\\a.csv", "a.csv"),
        ('a"\r\nX: 1', "a___X_ 1"),
        ("a\u202evsc.exe", "a_vsc.exe"),
        ("..", "file"),
    ],
)
def test_a_file_name_is_made_safe(name, safe):
    assert safe_name(name) == safe


def test_the_error_workbook_is_corrected_and_uploaded(api):
    batch = api.upload("sites.csv", "key,country\nA,BE\nB,Belgum\n")["batch"]
    book = openpyxl.load_workbook(BytesIO(api.get(f"batches/{batch}/errors.xlsx").content))
    [cell] = [cell for row in book.active.iter_rows() for cell in row if cell.value == "Belgum"]
    cell.value = "Belgium"
    book.save(fixed := BytesIO())
    assert counts(api.finish(api.post("uploads", files={"file": ("fixed.xlsx", fixed.getvalue())}))) == {"created": 1}
    assert api.keys("site", country="BE") == ["A", "B"]
