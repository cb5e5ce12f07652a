# /// script
# dependencies = ["csv-diff"]
# ///
"""Compare two files by the column `key` with csv-diff.

Usage: diff_csv_diff.py OLD NEW DELTA
"""

import json
import sys

from csv_diff import compare, load_csv

old, new, delta = sys.argv[1:]
with open(old, newline="", encoding="utf-8") as before, open(new, newline="", encoding="utf-8") as after:
    differences = compare(load_csv(before, key="key", dialect="excel"), load_csv(after, key="key", dialect="excel"))
with open(delta, "w", encoding="utf-8") as file:
    json.dump(differences, file)
