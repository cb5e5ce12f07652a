# /// script
# dependencies = ["dlt[postgres]", "pyarrow"]
# ///
"""Merge a file of sites by key with dlt, on its fastest path: Arrow in, CSV COPY out, no search for repeats.

Usage: load_dlt.py DATABASE_URL FILE
"""

import os
import sys
import tempfile

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"

import dlt
import pyarrow
import pyarrow.csv

url, path = sys.argv[1:]
options = pyarrow.csv.ConvertOptions(column_types={"postal_code": pyarrow.string()})


@dlt.resource(primary_key="key", write_disposition={"disposition": "merge", "deduplicated": True})
def sites():
    yield from pyarrow.csv.open_csv(path, convert_options=options)


with tempfile.TemporaryDirectory() as folder:
    pipeline = dlt.pipeline(
        "sites", pipelines_dir=folder, destination=dlt.destinations.postgres(url), dataset_name="peer_dlt"
    )
    pipeline.run(sites(), loader_file_format="csv")
