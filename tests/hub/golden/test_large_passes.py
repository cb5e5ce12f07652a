"""What a large pass does in chunks, on threads or for whole links must give what the plain way gives."""

from collections import defaultdict

import tomli_w
from psycopg.sql import SQL, Literal

from benchmarks import make_people
from hub.db.statements import execute
from hub.golden.certification import work
from hub.golden.matching import blocks, interface
from hub.golden.scope import Scope
from hub.golden.survivorship import winners
from hub.models import GoldenRecord, Link
from hub.upkeep.configure import configure
from tests.hub.golden.hub import Hub

PEOPLE = make_people.people(600, seed=3)
DOMAIN = {
    "fields": {name: {"kind": kind} for name, kind in PEOPLE.kinds.items()},
    "publishers": {"crm": {}, "erp": {}},
}


def loaded(location):
    """Two publishers, in three batches. Some dates are malformed."""
    configure(location, tomli_w.dumps({"domains": {"person": DOMAIN}}), "test")
    hub, rows = Hub(location, "person"), PEOPLE.records.drop("cluster").to_dicts()
    for row in rows[::50]:
        row["born"] = "once"
    hub.send("erp", *rows[:400])
    hub.send("crm", *rows[400:540])
    hub.send("erp", *rows[540:])
    return Scope.of(location, "person")


def records(scope):
    keys = defaultdict(set)
    for golden_id, key in scope.rows(Link).values_list("golden_id", "key"):
        keys[golden_id].add(key)
    return {frozenset(keys[golden.pk]): golden.values for golden in scope.rows(GoldenRecord)}


def test_small_chunks_give_the_same_golden_records(new_location, monkeypatch):
    whole = records(loaded(new_location()))
    monkeypatch.setattr(work, "CHUNK_CELLS", 1500)
    monkeypatch.setattr(blocks, "_SLICE", 3000)
    monkeypatch.setattr(interface, "_PAIRS_AT_ONCE", 500)
    assert records(loaded(new_location())) == whole
    assert 470 < len(whole) < 500


def test_every_golden_record_has_the_values_that_win_claim_by_claim(location):
    scope = loaded(location)
    compared = SQL(
        'SELECT count(*), count(*) FILTER (WHERE "values" IS DISTINCT FROM'
        " (SELECT jsonb_object_agg(field, value) FROM ({}) AS winner))"
        " FROM hub_goldenrecord AS golden WHERE location_id = {}"
    ).format(winners(scope.domain, SQL("golden.id")), Literal(location.pk))
    assert execute(compared).fetchone() == (len(records(scope)), 0)
