"""What a large pass does in chunks, on threads or for whole links must give what the plain way gives."""

from collections import defaultdict

import polars as pl
import tomli_w
from django.core.files.base import ContentFile
from psycopg.sql import SQL, Literal

from benchmarks import make_people
from hub.batches.loads import get_batch
from hub.db.statements import execute
from hub.engine.fast_path import shortcuts
from hub.engine.fast_path.new_records import NewRecords
from hub.golden.certification import linking, work
from hub.golden.matching import blocks, interface, match
from hub.golden.matching.people import prefilter
from hub.golden.scope import Scope
from hub.golden.survivorship import winners
from hub.models import GoldenRecord, Link, Request
from hub.undo.input import undo_batch
from hub.upkeep.configure import configure
from tests.hub.golden.hub import CUSTOMERS, Hub, codes, ended
from uploads.loading.upload import submit_upload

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
    monkeypatch.setattr(match, "_MANY_ASKED", 1)
    monkeypatch.setattr(linking, "_FEW", 1)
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


def test_skipping_unchanged_contributions_changes_no_result(new_location, monkeypatch):
    def outcome(from_cells):
        monkeypatch.setattr(shortcuts, "SKIP_FROM_CELLS", from_cells)
        location, first = new_location(), PEOPLE.records.drop("cluster")
        configure(location, tomli_w.dumps({"domains": {"person": DOMAIN}}), "test")
        changed = first.with_columns(
            born=pl.when(pl.col("key").str.ends_with("7")).then(pl.lit("once")).otherwise("born")
        )
        repeated = pl.concat([changed, changed[300], first[307], changed[400].with_columns(city=pl.lit("Ghent"))])

        def upload(rows, publisher="erp"):
            file = ContentFile(rows.write_csv().encode(), "people.csv")
            return ended(submit_upload(location, file, actor="test", entity="person", publisher=publisher))

        reports = [upload(first), upload(changed)]
        reports.append(ended(undo_batch(get_batch(location, reports[-1]["batch"]), actor="test")))
        reports += [upload(changed), upload(repeated), upload(first[:200], "crm")]
        told = [(each["counts"], each["golden"], codes(each), len(each.get("links", ()))) for each in reports]
        return told, records(Scope.of(location, "person"))

    skipped, count = [], shortcuts.are_among
    monkeypatch.setattr(shortcuts, "are_among", lambda *given: skipped.append((got := count(*given)).sum()) or got)
    assert outcome(from_cells=0) == outcome(from_cells=10**9)
    assert max(skipped) > 400


def test_contributions_that_are_copied_straight_in_fare_as_all_others(new_location, monkeypatch):
    """With rows that repeat, differ, lack a value or share a key."""
    domain = {"rules": [{"exact": ["street"]}], "publishers": {"crm": {"channel": True}, "erp": {}}}
    domain["checks"] = [{"name": "named", "field": "name", "required": True}]
    name, domain["fields"] = "building", {"name": {"kind": "text"}, "street": {"kind": "address"}}
    rows = [("erp", f"K{at}", f"Hall {at}", f"{at % 250} Mill Lane") for at in range(300)]
    rows += [rows[150], ("erp", "K160", "Other", "1 Quay"), ("crm", "K170", "Depot", "2 Quay")]
    rows += [("erp", "nameless", "", "3 Quay")]
    table = pl.DataFrame(rows, ["publisher", "key", "name", "street"], orient="row")

    def outcome(from_cells):
        monkeypatch.setattr(shortcuts, "CREATE_FROM_CELLS", from_cells)
        monkeypatch.setattr(linking, "_FEW", from_cells)
        configure(location := new_location(), tomli_w.dumps({"domains": {name: domain}}), "test")
        file = ContentFile(table.write_csv().encode(), "rows.csv")
        report = ended(submit_upload(location, file, actor="test", entity=name))
        messages = sorted((each["code"], each["line"]) for each in report["messages"])
        return report["counts"], report["golden"], messages, records(Scope.of(location, name))

    copied, create = [], NewRecords.create
    monkeypatch.setattr(NewRecords, "create", lambda *given: copied.append(given[1].height) or create(*given))
    short = outcome(from_cells=0)
    assert sum(copied) > 190
    assert short == outcome(from_cells=10**9)
    assert ("failed_validation", 305) in short[2]


def test_the_sieve_of_a_large_domain_drops_strangers_and_keeps_duplicates(monkeypatch):
    people = make_people.people(20_000, seed=5)
    domain, clusters = match.Matching("person", people.kinds), people.records["cluster"].to_numpy()
    own = people.records.select("key", id=pl.int_range(pl.len()), publisher=pl.lit("erp"))
    records = match.prepare_unlinked(domain, own, people.records)

    def passed(large_from):
        monkeypatch.setattr(prefilter, "_LARGE", large_from)
        judge = match.judge_for(domain, None)
        judge.survey(records)
        pool = interface.Pool(records, blocks.Blocks(judge.keys(records)))
        sieve = prefilter.sieve(judge.compared, judge.bits, judge.common_bits, 10**6, records)
        left, right = pool.blocks.pairs(~pool.linked, pool.linked, sieve)
        return (clusters[left] == clusters[right]).sum(), (clusters[left] != clusters[right]).sum()

    (duplicates, strangers), (all_duplicates, all_strangers) = passed(0), passed(10**9)
    assert duplicates >= 0.999 * all_duplicates > 4000
    assert strangers < 0.7 * all_strangers


def test_a_mastered_site_takes_the_key_of_its_first_row_in_a_large_file_too(location, configure, monkeypatch):
    configure('domains.site.rules = [{ exact = ["street"] }]')
    monkeypatch.setattr(shortcuts, "CREATE_FROM_CELLS", 0)
    rows = "".join(f"erp,{letter}{at},{at} Mill Lane\n" for letter in "BA" for at in range(150))
    ended(submit_upload(location, ContentFile(f"publisher,key,street\n{rows}".encode(), "sites.csv"), actor="test"))
    assert {site["key"] for site in Hub(location, "site").export()} == {f"B{at}" for at in range(150)}


def test_a_reload_skips_rows_unless_their_publisher_owes_an_echo(new_location, monkeypatch):
    rows = [{"key": f"E{at}", "name": f"Firm {at}", "email": f"info@firm{at}.example"} for at in range(20)]
    renamed = [row | {"name": "New name"} if row["key"] == "E3" else row for row in rows]

    def outcome(from_cells):
        monkeypatch.setattr(shortcuts, "SKIP_FROM_CELLS", from_cells)
        monkeypatch.setattr(shortcuts, "CREATE_FROM_CELLS", from_cells)
        configure(location := new_location(), CUSTOMERS, "test")
        hub = Hub(location).open("erp", "crm")
        reports = [hub.send("erp", *rows)]
        copies = []
        for request in hub.read("crm"):
            copies.append({"key": request["fields"]["email"], **request["fields"]})
            hub.ack("crm", request, key=copies[-1]["key"])
        reports += [hub.send("crm", *copies), hub.send("erp", *renamed)]
        hub.ack("crm", *hub.read("crm"))
        # crm has acked the new name, and yet sends its old rows again.
        reports += [hub.send("crm", *copies), hub.send("erp", *renamed)]
        told = Request.objects.of(location).order_by("publisher", "operation").values_list("publisher", "state", "told")
        return [(each["counts"], each.get("requests")) for each in reports], list(told), records(Scope.of(*hub.at))

    skipped, finish = [], shortcuts.Shortcuts.finish
    monkeypatch.setattr(shortcuts, "FIRST_LINKS", 0)
    monkeypatch.setattr(
        shortcuts.Shortcuts, "finish", lambda own: skipped.append(own._taken.skipped.rows) or finish(own)
    )
    short = outcome(from_cells=0)
    assert skipped == [0, 0, 19, 0, 20]
    assert short == outcome(from_cells=10**9)
