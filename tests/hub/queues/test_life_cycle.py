from datetime import timedelta

import pytest

from hub.batches.loads import (
    FORGOTTEN_AFTER,
    cancel_load,
    forgotten_loads,
    get_batch,
    get_load,
    open_load,
    run_again,
    submit_load,
)
from hub.batches.maintenance import require_open, set_maintenance
from hub.errors import NotFound, Refused, Unavailable, WrongState
from hub.models import Batch, Load
from hub.queues.queue import work_until
from tests.hub.queues.helpers import ACTOR, add, applied, filled, names, set_up, submitted, waiting_rows

METER = [{"key": "M1", "site": "A"}]


def failed_batch(location):
    """It succeeds once the site A exists."""
    batch = work_until(submitted(location, METER, "source", strict=True))
    assert batch.status == "failed"
    return batch


def test_a_load_is_filled_in_several_calls_and_applied_as_one_batch(location):
    load = filled(location, METER, "source")
    add(load, [{"key": "A", "name": "Head office"}], publisher="crm")
    batch = work_until(submit_load(load, actor=ACTOR))
    assert (batch.status, batch.counts["site"]["created"], batch.counts["source"]["created"]) == ("done", 1, 1)
    assert waiting_rows(load) == 0
    assert open_load(location, actor=ACTOR).pk == load.pk + 1


def test_submitting_twice_gives_the_same_batch(location):
    load = filled(location, [{"key": "A"}])
    first = submit_load(load, actor=ACTOR)
    assert submit_load(load, actor=ACTOR) == first
    work_until(first)
    assert submit_load(load, actor=ACTOR) == first


def test_an_empty_load_is_done(location):
    assert work_until(submit_load(open_load(location, actor=ACTOR), actor=ACTOR)).status == "done"


@pytest.mark.parametrize("records", [[], [{"key": "B"}]])
@pytest.mark.parametrize("close", [cancel_load, lambda load: work_until(submit_load(load, actor=ACTOR))])
def test_a_closed_load_takes_no_rows_and_keeps_none(location, close, records):
    load = filled(location, [{"key": "A"}])
    close(load)
    with pytest.raises(WrongState, match="Open a new load"):
        add(load, records)
    assert waiting_rows(load) == 0


def test_a_cancelled_load_is_not_submitted_and_a_queued_one_not_cancelled(location):
    load = filled(location, [{"key": "A"}])
    cancel_load(load)
    cancel_load(load)
    with pytest.raises(WrongState, match="cancelled"):
        submit_load(load, actor=ACTOR)
    batch = submitted(location, [{"key": "A"}])
    with pytest.raises(WrongState, match=f"queued as batch {batch.pk}"):
        cancel_load(batch.load)
    work_until(batch)
    with pytest.raises(WrongState, match="applied"):
        cancel_load(batch.load)


def test_unknown_names_are_refused_with_the_valid_ones_and_the_load_stays_open(location):
    set_up(location, '[jobs.sites]\nentities = ["site"]')
    load = filled(location, METER, "source")
    with pytest.raises(Refused, match=r"no job 'nightly'. Choose from: default, sites"):
        submit_load(load, "nightly", actor=ACTOR)
    with pytest.raises(Refused, match=r"does not take the entity 'source'. These jobs do: default"):
        submit_load(load, "sites", actor=ACTOR)
    with pytest.raises(Refused, match="Choose from: event, site, source, user"):
        add(load, [], "meter")
    with pytest.raises(Refused, match="NUL"):
        submit_load(load, "a\0", actor=ACTOR)
    assert get_load(location, load.pk).status == "open"


def test_another_locations_load_and_batch_are_not_found(location, new_location):
    batch = work_until(submitted(location, [{"key": "A"}]))
    other = new_location()
    for find, id in ((get_batch, batch.pk), (get_load, batch.load_id), (get_load, 10**30)):
        with pytest.raises(NotFound):
            find(other, id)


def test_maintenance_lets_through_only_repairs_and_what_was_submitted(location):
    earlier, still_open = submitted(location, [{"key": "A"}]), filled(location, [{"key": "B"}])
    set_maintenance(location, True)
    for refused in (
        lambda: require_open(location),
        lambda: open_load(location, actor=ACTOR),
        lambda: submit_load(still_open, actor=ACTOR),
    ):
        with pytest.raises(Unavailable) as refusal:
            refused()
        assert refusal.value.code == "maintenance"
    add(still_open, [{"key": "C"}])
    assert work_until(earlier).status == "done"
    assert work_until(submit_load(open_load(location, actor=ACTOR, repair=True), actor=ACTOR)).status == "done"
    set_maintenance(location, False)
    work_until(submit_load(still_open, actor=ACTOR))
    assert sorted(names(location)) == ["A", "B", "C"]


def test_a_failed_batch_keeps_its_rows_and_runs_again_once(location):
    failed = failed_batch(location)
    assert applied(location, [{"key": "A"}])["status"] == "done"
    again = run_again(failed, actor=ACTOR)
    with pytest.raises(WrongState, match="queued"):
        run_again(failed, actor=ACTOR)
    assert (work_until(again).status, again.strict, waiting_rows(failed.load)) == ("done", True, 0)
    with pytest.raises(WrongState, match="applied"):
        run_again(failed, actor=ACTOR)


def test_a_preview_keeps_its_rows_until_it_is_approved_or_given_up(location):
    wanted, unwanted = (work_until(submitted(location, [{"key": key}], preview=True)) for key in "AB")
    with pytest.raises(WrongState, match="Only a failed batch"):
        run_again(wanted, actor=ACTOR)
    assert work_until(run_again(wanted, actor=ACTOR, approves=wanted)).status == "done"
    cancel_load(unwanted.load)
    with pytest.raises(WrongState, match="cancelled"):
        run_again(unwanted, actor=ACTOR, approves=unwanted)
    assert (list(names(location)), waiting_rows(unwanted.load)) == (["A"], 0)


def test_loads_left_open_or_failed_are_flagged_until_they_are_settled(location):
    set_up(location, "[continuous_loads.stream]")
    old, retried, given_up = open_load(location, actor=ACTOR), failed_batch(location), failed_batch(location)
    long_ago = old.created_at - FORGOTTEN_AFTER - timedelta(minutes=1)
    Load.objects.of(location).update(created_at=long_ago)
    open_load(location, actor=ACTOR)
    assert set(forgotten_loads(location)) == {old, retried.load, given_up.load}
    applied(location, [{"key": "A"}])
    work_until(run_again(retried, actor=ACTOR))
    cancel_load(given_up.load)
    assert list(forgotten_loads(location)) == [old]


def test_rows_that_were_previewed_long_ago_are_flagged_until_they_are_settled(location):
    approved, left, recent = (work_until(submitted(location, [{"key": key}], preview=True)) for key in "ABC")
    long_ago = recent.finished_at - FORGOTTEN_AFTER - timedelta(minutes=1)
    Batch.objects.of(location).exclude(pk=recent.pk).update(finished_at=long_ago)
    work_until(run_again(approved, actor=ACTOR, approves=approved))
    assert list(forgotten_loads(location)) == [left.load]
    cancel_load(left.load)
    assert not forgotten_loads(location)
