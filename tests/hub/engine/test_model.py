"""The engine against a plain model that shares no code with it."""

import copy
import json

import pytest
from django.core.files.base import ContentFile
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from hub.queues.queue import work_until
from hub.undo.input import undo_batch
from hub.upkeep.record_history import all_changes
from uploads.loading.upload import submit_upload
from uploads.writers.export import export

PLURALS = {"site": "sites", "source": "sources", "event": "events", "user": "users"}
SITES, SOURCES, USERS = ["A", "B", "C"], ["M", "N", "O"], ["u@example.org", "v@example.org"]
EARLY, START, LATE = (f"2026-0{month}-01T08:00:00+00:00" for month in (5, 6, 7))
METERS = st.lists(st.sampled_from(SOURCES), unique=True, max_size=2).map(sorted)
TEXT = st.sampled_from([None, "x", "y"])


def rows(keys, **fields):
    upsert = st.fixed_dictionaries({}, optional=fields)
    return st.dictionaries(st.sampled_from(keys), st.one_of(upsert, upsert, upsert, st.just({"operation": "delete"})))


FILES = st.fixed_dictionaries(
    {
        "site": rows(SITES, name=TEXT, floor=TEXT),
        "source": rows(SOURCES, site=st.sampled_from(SITES), name=TEXT),
        "event": rows(
            ["E", "F"], site=st.sampled_from(SITES), sources=METERS, end=st.sampled_from([None, EARLY, LATE])
        ),
        "user": rows(USERS, first_name=TEXT, sources=METERS),
    }
).filter(lambda file: any(file.values()))


ESTATE = {
    "site": {"A": {}, "B": {}},
    "source": {"M": {"site": "A"}, "N": {"site": "A"}, "O": {"site": "B"}},
    "event": {"E": {"site": "A", "sources": ["M", "N"]}},
    "user": {},
}


def strays(state, event):
    return {key for key in event.get("sources", []) if state["source"][key]["site"] != event["site"]}


def breaks_a_rule(state, stored, event):
    """A source that moves in the same file is no fault of the event that already has it."""
    already = stored.get("sources", []) if stored.get("site") == event["site"] else []
    return event.get("end") == EARLY or bool(strays(state, event) - set(already))


def uploaded(state, file):
    """The state after a file: {entity: {key: {field: value}}}, without empty values."""
    state, rejected = copy.deepcopy(state), set()
    for entity, records in file.items():
        for key, row in records.items():
            if "operation" in row:
                continue
            record = {name: value for name, value in (state[entity].get(key, {}) | row).items() if value}
            named = [("site", row["site"])] if "site" in row else []
            named += [("source", key) for key in row.get("sources", [])]
            unusable = any(key not in state[target] or (target, key) in rejected for target, key in named)
            unusable |= entity in ("source", "event") and "site" not in record
            if unusable or (entity == "event" and breaks_a_rule(state, state[entity].get(key, {}), record)):
                rejected.add((entity, key))
            else:
                state[entity][key] = record
    for entity in reversed(file):
        for key, row in file[entity].items():
            needed = {record["site"] for name in ("source", "event") for record in state[name].values()}
            if "operation" in row and key not in needed:
                state[entity].pop(key, None)
    for record in (*state["user"].values(), *state["event"].values()):
        fitting = [key for key, source in state["source"].items() if record.get("site") in (None, source["site"])]
        if sources := [key for key in record.pop("sources", []) if key in fitting]:
            record["sources"] = sources
    return state


class Hub(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.location = location
        self.state = {entity: {} for entity in PLURALS}
        self.exports = self.export()
        self.undoable = []
        self.past = []

    def export(self, as_of=None):
        return {entity: b"".join(export(self.location, entity, "jsonl", as_of=as_of)) for entity in PLURALS}

    def stored(self):
        def values(record):
            fields = record | record["attributes"]
            return {
                name: value
                for name, value in fields.items()
                if value and name not in ("key", "email", "start", "attributes")
            }

        records = {entity: map(json.loads, text.splitlines()) for entity, text in self.exports.items()}
        return {entity: {record["key"]: values(record) for record in records[entity]} for entity in records}

    def run(self, submit, preview_first):
        shown = work_until(submit(preview=True)) if preview_first else None
        batch = work_until(submit(preview=False))
        assert batch.status in ("done", "warning")
        if shown:
            assert shown.counts == batch.counts
            assert sorted(map(repr, all_changes(shown))) == sorted(map(repr, all_changes(batch)))
        self.exports = self.export()
        self.past.append((batch, self.exports))
        return batch

    def send(self, file, preview_first):
        def submit(preview):
            return submit_upload(
                self.location, ContentFile(json.dumps(file).encode(), "x.json"), actor="test", preview=preview
            )

        earlier = (self.state, self.exports)
        self.undoable.append((self.run(submit, preview_first), *earlier))

    @initialize()
    def fill(self):
        self.upload(ESTATE, preview_first=False)

    @rule(file=FILES, preview_first=st.booleans())
    def upload(self, file, preview_first):
        listed = {
            PLURALS[entity]: [{"email" if entity == "user" else "key": key, **row} for key, row in records.items()]
            for entity, records in file.items()
        }
        listed["events"] = [event | {"start": START} for event in listed["events"]]
        self.send(listed, preview_first)
        self.state = uploaded(self.state, file)
        assert self.stored() == self.state

    @precondition(lambda self: 0 < len(self.state["site"]) < len(SITES))
    @rule(preview_first=st.booleans())
    def rename(self, preview_first):
        old, new = min(self.state["site"]), min(set(SITES) - set(self.state["site"]))
        self.send({"sites": [{"key": old, "new_key": new}]}, preview_first)
        self.state = json.loads(json.dumps(self.state).replace(f'"{old}"', f'"{new}"'))
        assert self.stored() == self.state

    @precondition(lambda self: self.undoable)
    @rule(preview_first=st.booleans())
    def undo_the_newest(self, preview_first):
        batch, self.state, exports = self.undoable.pop()
        assert self.run(lambda preview: undo_batch(batch, "test", preview), preview_first).status == "done"
        assert self.exports == exports

    @precondition(lambda self: len(self.undoable) > 1)
    @rule(preview_first=st.booleans())
    def undo_the_oldest(self, preview_first):
        (batch, *_), self.undoable = self.undoable[0], []
        earlier = (self.state, self.exports)
        self.undoable.append((self.run(lambda preview: undo_batch(batch, "test", preview), preview_first), *earlier))
        self.state = self.stored()
        assert all(source["site"] in self.state["site"] for source in self.state["source"].values())
        assert all(set(user.get("sources", [])) <= set(self.state["source"]) for user in self.state["user"].values())
        assert not any(strays(self.state, event) for event in self.state["event"].values())

    def teardown(self):
        for batch, exports in self.past:
            assert self.export(as_of=batch.pk) == exports


@pytest.mark.timeout(300)
@pytest.mark.parametrize("as_large", [False, True])
def test_uploads_previews_undos_and_past_exports_agree_with_the_model(new_location, small_chunks, taken, as_large):
    if as_large:
        small_chunks(0, block_bytes=1500)
    quick = settings(max_examples=7, stateful_step_count=10, deadline=None, derandomize=True, database=None)
    run_state_machine_as_test(
        lambda: Hub(new_location()), settings=settings(quick, suppress_health_check=list(HealthCheck))
    )
    assert bool(taken.total()) == as_large
