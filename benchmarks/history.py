"""Previews, undos and reading history, each beside the work that it is held to."""

from benchmarks.harness import benchmark
from hub.models import Batch
from hub.upkeep.record_history import batch_changes, record_history


@benchmark
def preview_and_undo(bench):
    rows = bench.rows(1_000_000)
    for work, file in ((f"{rows:,} new sites", bench.sites(rows)), ("1% of them changed", bench.sites(rows, 0.01))):
        preview = bench.assay("upload", file, "--preview")
        real = bench.assay("upload", file, "--json")
        undo = bench.assay("undo", real.json["batch"])
        bench.record(f"preview, {work}", preview.seconds, against=("the real run", real.seconds), at_most=1.5)
        bench.record(f"undo, {work}", undo.seconds, against=("the real run", real.seconds), at_most=1.5)
        bench.assay("upload", bench.sites(rows))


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
