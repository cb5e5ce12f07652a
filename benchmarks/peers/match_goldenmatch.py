# /// script
# dependencies = ["goldenmatch", "polars"]
# ///
"""GoldenMatch with no set-up: python match_goldenmatch.py RECORDS.csv CLUSTERS.csv"""

import sys

import goldenmatch
import polars as pl


def main(records, out):
    table = pl.read_csv(records, infer_schema=False)
    fields = table.drop("key", "publisher", "source", strict=False)
    found = goldenmatch.dedupe_df(fields, confidence_required=False, allow_red_config=True)
    rows = [(table["key"][row], number) for number, cluster in found.clusters.items() for row in cluster["members"]]
    pl.DataFrame(rows, ["key", "golden_id"], orient="row").write_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
