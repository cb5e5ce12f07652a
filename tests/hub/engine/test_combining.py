"""Landed rows with one key give the same records in one batch as in a batch each."""

import random

import pytest

from hub.batches.loads import open_load, submit_load
from hub.queues.queue import work_until
from hub.undo.input import undo_batch
from tests.hub.engine.helpers import send
from uploads.loading.json_rows import add_records

ROWS = [
    {"name": "Audit"},
    {"name": None, "floor": "2"},
    {"site": None},
    {"site": "Nowhere"},
    {"end": "2026-01-01"},
    {"start": "2026-03-29 02:30", "type": "skipped"},
    {"end": "2026-07-01", "floor": None},
]


@pytest.mark.parametrize("seed", range(4))
def test_a_bad_row_does_not_take_the_good_rows_of_its_key_along(new_location, upload, records, seed):
    def send(location, rows):
        load = open_load(location, actor="test")
        add_records(load, "event", "erp", rows)
        return work_until(submit_load(load, actor="test"))

    # The last row breaks a rule whatever came before, so that no bad row is mended by a later one.
    chosen = [*random.Random(seed).choices(ROWS, k=5), {"start": None}]
    rows = [{"key": "E", **row} for row in [{"site": "A", "start": "2026-06-01"}, *chosen]]
    together, apart = new_location(), new_location()
    for location in (together, apart):
        upload("sites.csv", "key,time_zone\nA,Europe/Brussels\n", location=location)
    batch = send(together, rows)
    rejected = sum(send(apart, [row]).counts["event"]["rejected"] for row in rows)
    assert records("event", together) == records("event", apart) != {}
    assert (batch.counts["event"]["rows"], batch.counts["event"]["rejected"]) == (7, rejected)
    work_until(undo_batch(batch, "test"))
    assert records("event", together) == {}


def test_a_landed_attribute_goes_into_the_spelling_that_one_late_record_has(upload, location, records):
    upload("sites.csv", "key,floor\n" + "".join(f"S{number:03},{'2' * (number == 290)}\n" for number in range(300)))
    send(location, "site", [{"key": "New", "Floor": "3"}])
    assert records("site")["New"]["attributes"] == {"floor": "3"}
