import random

import pytest

from hub.batches.loads import cancel_load, submit_load
from hub.batches.maintenance import set_maintenance
from hub.errors import NotFound, Refused, WrongState
from hub.models import Batch, Load, Site
from hub.queues.continuous import continuous_load, poll
from hub.queues.queue import work_until
from tests.hub.queues.helpers import ACTOR, add, land, names, one, set_up, stream_of

STREAM = "[continuous_loads.stream]\n"


def polled(location):
    batch = poll(stream_of(location).pk)
    return batch and work_until(batch)


@pytest.fixture
def stream(location):
    set_up(location, STREAM)
    return continuous_load(location, "stream")


def test_a_poll_makes_a_batch_of_what_has_arrived_and_otherwise_nothing(location, stream, client):
    assert (polled(location), Load.objects.of(location).count()) == (None, 1)
    add(stream, [{"key": "M1", "site": "A"}], "source")
    land(client, one(client, "SELECT continuous_load('stream')"), "A")
    batch = polled(location)
    assert (batch.status, batch.load.details) == ("done", {"continuous": "stream"})
    assert batch.counts["source"]["created"] == 1
    assert polled(location) is None


def test_it_stays_open(location, stream):
    for close in (cancel_load, lambda load: submit_load(load, actor=ACTOR)):
        with pytest.raises(WrongState, match="stays open"):
            close(stream)
    with pytest.raises(NotFound, match="Choose from: stream"):
        continuous_load(location, "steam")
    set_up(location, STREAM + "every_seconds = 9")
    assert (continuous_load(location, "stream"), stream_of(location).every.seconds) == (stream, 9)


def test_rows_wait_during_maintenance(location, stream):
    set_maintenance(location, True)
    add(stream, [{"key": "A"}])
    assert polled(location) is None
    set_maintenance(location, False)
    assert polled(location).counts["site"]["created"] == 1


def test_it_takes_only_the_entities_of_its_job(location, stream):
    only_sites = STREAM + 'job = "sites"\n[jobs.sites]\nentities = ["site"]'
    add(stream, [{"email": "ann@example.org"}], "user")
    with pytest.raises(Refused, match="does not take the entity 'user'"):
        set_up(location, only_sites)
    polled(location)
    set_up(location, only_sites)
    with pytest.raises(Refused, match="does not take the entity 'user'"):
        add(stream, [{"email": "ann@example.org"}], "user")


def test_removing_it_submits_what_had_arrived(location, stream):
    add(stream, [{"key": "A"}])
    set_up(location, "", replace=True)
    work_until(Batch.objects.of(location).get())
    assert list(names(location)) == ["A"]
    with pytest.raises(WrongState):
        add(stream, [{"key": "B"}])


def test_its_batches_are_not_held_for_clearing(location, stream):
    for name in ("Named", None):
        add(stream, [{"key": f"S{number}", "name": name} for number in range(200)])
        assert polled(location).status == "done"


@pytest.mark.parametrize("seed", range(4))
def test_the_result_does_not_depend_on_where_the_polls_fall(location, stream, seed):
    chance, expected = random.Random(seed), {}
    for number in range(40):
        key = chance.choice("ABC")
        values = {
            name: chance.choice([None, f"v{number}"]) for name in ("name", "city", "wing") if chance.random() < 0.5
        }
        row = chance.choices([values, values | {"country": "nowhere"}, {"operation": "delete"}], [8, 1, 1])[0]
        add(stream, [{"key": key, **row}])
        if "operation" in row:
            expected.pop(key, None)
        elif "country" not in row:
            expected[key] = {name: value for name, value in (expected.get(key, {}) | row).items() if value}
        if chance.random() < 0.05 * seed:
            polled(location)
    polled(location)
    stored = {site.key: {"name": site.name, "city": site.city, **site.attributes} for site in Site.objects.of(location)}
    assert {key: {name: value for name, value in site.items() if value} for key, site in stored.items()} == expected
