"""People to golden records, beside a pipeline."""

import polars as pl

from benchmarks import make_people
from benchmarks.harness import benchmark
from benchmarks.matching import Domain
from hub.db.statements import execute


def with_changes(records, field):
    """One row in a hundred differs."""
    differs = pl.int_range(pl.len()) % 100 == 1
    return records.with_columns(pl.when(differs).then(pl.col(field) + " Jr").otherwise(field))


@benchmark
def people_to_golden_records(bench):
    rows, path = bench.rows(1_000_000), bench.folder / "people.csv"
    people = make_people.people(rows, seed=20)
    people.records.drop("cluster").write_csv(path)
    last = {}

    def work():
        pipeline = bench.peer("master_splink_dlt", bench.url, path)
        last["clusters"] = clusters = dict(execute("SELECT key, cluster_id::text FROM peer_master.contributions"))
        assert len(clusters) == rows
        assert execute("SELECT count(*) FROM peer_master.golden").fetchone()[0] == len(set(clusters.values()))
        bench.reset()
        last["domain"] = domain = Domain(bench, people)
        first = domain.upload(people.records)
        changed = domain.upload(with_changes(people.records, "street"))
        return pipeline.seconds, pipeline.megabytes, first.seconds, first.megabytes, changed.seconds

    theirs, their_memory, ours, memory, again = bench.medians(work)
    peer = "Splink, DuckDB and dlt"
    bench.record(f"{rows:,} people to golden records", ours, against=(peer, theirs), faster=2, peer=True)
    bench.record("its peak memory", memory, "MB", against=(peer, their_memory))
    error, their_error = (100 * (1 - people.accuracy(links).f1) for links in (last["domain"].links(), last["clusters"]))
    bench.record(f"its 1 - F1 (the pipeline: {their_error:.2f}%)", error, "%", at_most=2)
    bench.record("the same file with 1% changed", again, against=("its first load", ours), at_most=0.2)
