"""Workbooks, files full of errors, and the error workbook."""

import csv
import sys

import openpyxl

from benchmarks.harness import benchmark

READ_WITH_OPENPYXL = """
import sys, openpyxl
for row in openpyxl.load_workbook(sys.argv[1], read_only=True, data_only=True).active.iter_rows(values_only=True):
    pass
"""


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        yield from csv.reader(file)


@benchmark
def workbook(bench):
    rows, path = bench.rows(100_000), bench.folder / "sites.xlsx"
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sites")
    headers, *sites = rows_of(bench.sites(rows))
    sheet.append(headers)
    for site in sites:
        sheet.append(
            [float(cell) if name.endswith("itude") else cell for name, cell in zip(headers, site, strict=True)]
        )
    book.save(path)

    ours = bench.assay("upload", path, "--json")
    assert ours.json["counts"]["site"]["created"] == rows
    reading = bench.run(sys.executable, "-c", READ_WITH_OPENPYXL, path)
    against = ("openpyxl, only reading it", reading.seconds)
    bench.record(f"upload of a workbook of {rows:,} sites", ours.seconds, against=against, at_most=1)


@benchmark
def wrong_rows(bench):
    rows = bench.rows(100_000)
    good = bench.assay("upload", bench.sites(rows), "--location", bench.location())
    headers, *sites = rows_of(bench.sites(rows))
    faults = {
        "the same fault": lambda number: {"country": "Belgum"},
        "three different faults": lambda number: {
            "country": f"Belgium {number}",
            "time_zone": f"Europe/Brussels {number}",
            "latitude": f"{number} north",
        },
    }
    for label, fault in faults.items():
        path = bench.folder / "sites.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, headers)
            writer.writeheader()
            writer.writerows(dict(zip(headers, site, strict=True)) | fault(n) for n, site in enumerate(sites))
        location = bench.location()
        wrong = bench.assay("upload", path, "--location", location, "--json", status=3)
        assert wrong.json["counts"]["site"]["rejected"] == rows
        bench.record(f"{rows:,} rows, each with {label}", wrong.seconds, against=("good rows", good.seconds), at_most=3)

    errors = bench.assay("report", wrong.json["batch"], "--errors", "errors.xlsx", "--location", location, status=3)
    bench.record("their error workbook", errors.seconds)
