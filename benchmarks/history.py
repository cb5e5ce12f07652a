"""Previews, undos and reading history, each beside the work that it is held to."""

from benchmarks.harness import benchmark
from hub.models import Batch
from hub.upkeep.record_history import batch_changes, record_history


@benchmark
def preview_and_undo(bench):
    rows = bench.rows(1_000_000)

    def runs():
        created = bench.assay("upload", bench.sites(rows), "--json")
        previewed = bench.assay("upload", bench.sites(rows, 0.01), "--preview")
        changed = bench.assay("upload", bench.sites(rows, 0.01), "--json")
        undos = [bench.assay("undo", run.json["batch"], "--json") for run in (changed, created)]
        assert undos[0].json["counts"]["site"]["updated"] == changed.json["counts"]["site"]["updated"]
        assert undos[1].json["counts"]["site"]["deleted"] == rows
        bench.reset()
        return [bench.assay("upload", bench.sites(rows), "--preview"), created, undos[1], previewed, changed, undos[0]]

    seconds = [run.seconds for run in bench.medians(runs)]
    for work, (preview, real, undo) in {f"{rows:,} new sites": seconds[:3], "1% of them changed": seconds[3:]}.items():
        bench.record(f"preview, {work}", preview, against=("the real run", real), at_most=1.5)
        bench.record(f"undo, {work}", undo, against=("the real run", real), at_most=1.5)


@benchmark
def reading(bench):
    def timings(rows):
        location = bench.location()
        reports = [
            bench.assay("upload", bench.sites(rows, changed), "--location", location, "--json").json
            for changed in (0.0, 0.2)
        ]
        bench.settle()
        created, updated = (Batch.objects.of(location).get(pk=report["batch"]) for report in reports)
        key = batch_changes(updated).results[0]["key"]
        return {
            "one record's history": bench.median(lambda: record_history(location, "site", key)),
            "first page of a batch's creates": bench.median(lambda: batch_changes(created)),
            "first page of a batch's updates": bench.median(lambda: batch_changes(updated)),
        }

    rows = bench.rows(1_000_000)
    small, large = timings(1_000), timings(rows)
    for work, seconds in large.items():
        bench.record(
            f"{work}, {rows:,} sites", seconds * 1000, "ms", against=("1,000 sites", small[work] * 1000), at_most=2
        )
