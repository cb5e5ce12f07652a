import csv
import io
import json

import polars as pl
import pytest
from django.utils import timezone

from tests.hub.golden.hub import CUSTOMERS, Hub
from tests.system.bucket import local_s3
from uploads.connections.secrets import set_secret
from uploads.exports import get_export, write_if_due, write_now
from uploads.writers.export import export

SITES = "key,name\nA,Annex\nB,Barn\nC,Cellar\n"


@pytest.fixture
def exporting(configure):
    def run(path, entity="site", changes=False):
        table = f'entity = "{entity}"\nconnection = "partner"\npath = "{path}"\nchanges = {str(changes).lower()}'
        configure(f"[exports.nightly]\n{table}")

    return run


def test_sftp_gets_the_file_under_a_temporary_name_first(sshd, tmp_path, location, connect, exporting, upload, assay):
    connect(f"{sshd.url}{tmp_path}")
    set_secret(location, "connections.partner", sshd.private_key)
    exporting("in/sites.csv")
    write_now(location, "nightly")
    upload("sites.csv", SITES)
    assert assay("deliver", "nightly", "--location", location).stdout == "Wrote in/sites.csv.\n"
    (written,) = (tmp_path / "in").iterdir()
    assert written.read_bytes() == b"".join(export(location, "site"))
    log = sshd.log.read_text()
    assert f'open "{written}"' not in log and f'.part" new "{written}"' in log


def test_s3_gets_the_file(location, connect, exporting, upload):
    upload("sites.csv", SITES)
    with local_s3() as store:
        connect("s3://assay/in", endpoint_url=store.environment["ASSAY_S3_ENDPOINT_URL"])
        set_secret(location, "connections.partner", "test:test")
        exporting("{date}/sites.parquet")
        write_now(location, "nightly")
        written = store.client.get_object(Bucket="assay", Key=f"in/{timezone.now():%Y-%m-%d}/sites.parquet")
        assert pl.read_parquet(written["Body"].read())["key"].to_list() == ["A", "B", "C"]


@pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx", "parquet"])
def test_the_files_of_changes_keep_a_copy_equal(
    format, web, location, new_location, connect, exporting, upload, records
):
    connect(web.url)
    exporting(f"sites-{{batch}}.{format}", changes=True)
    copy = new_location()
    for text, rows in ((SITES, 3), ("key,new_key,name,operation\nA,,Attic,\nB,,,delete\nC,D,Cellar,\n", 4)):
        upload("sites.csv", text)
        path = write_now(location, "nightly")
        result = upload(path, web.calls[-1].body, location=copy, entity="site")
        assert (result["counts"]["site"]["rows"], records("site", copy)) == (rows, records("site"))
        assert write_now(location, "nightly") is None
    assert len({call.path for call in web.calls}) == len(web.calls) == 2


def test_a_failed_export_is_tried_again_and_loses_no_change(web, location, connect, exporting, upload):
    connect(web.url)
    exporting("sites-{batch}.csv", changes=True)
    write_now(location, "nightly")
    for name, status in (("A", 503), ("B", 201)):
        upload("sites.csv", f"key\n{name}\n")
        web.answer = lambda call, handler, status=status: handler.reply(status)
        (state := get_export(location, "nightly")).store(due_at=timezone.now())
        assert write_if_due(state.pk) and not write_if_due(state.pk)
        assert ("503" in get_export(location, "nightly").error) == (status == 503)
    assert [row["key"] for row in csv.DictReader(io.StringIO(web.calls[-1].body.decode()))] == ["A", "B"]


def test_the_changes_of_a_domain_name_the_golden_records_that_ended(web, location, configure, connect, exporting):
    configure(CUSTOMERS)
    connect(web.url)
    exporting("{batch}.jsonl", "customer", changes=True)
    hub = Hub(location)
    hub.send("shop", *({"key": key, "name": key, "email": f"{key}@x.example"} for key in "abc"))
    write_now(location, "nightly")
    changed, ended = hub.id("a"), hub.id("b")
    hub.send("shop", {"key": "a", "name": "Other"}, {"key": "b", "operation": "delete"})
    write_now(location, "nightly")
    lines = list(map(json.loads, web.calls[-1].body.splitlines()))
    assert [(line["golden_id"], line.get("operation")) for line in lines] == [(changed, None), (ended, "delete")]
