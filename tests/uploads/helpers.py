import io

import openpyxl

from hub.batches.loads import get_batch
from uploads.writers.error_workbook import write_errors
from uploads.writers.export import export


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def saved(book):
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def error_workbook(location, report):
    out = io.BytesIO()
    write_errors(get_batch(location, report["batch"]), out)
    return openpyxl.load_workbook(out)


def exported(location, entity, format="csv", **options):
    return b"".join(export(location, entity, format, **options))


def outcome(report):
    """The counts that are not zero, apart from the rows."""
    return {
        entity: {name: count for name, count in counts.items() if count and name != "rows"}
        for entity, counts in report["counts"].items()
        if counts["rows"]
    }


def codes(report, level="error"):
    return [message["code"] for message in report["messages"] if message["level"] == level]


def said(report, code):
    [message] = [message["message"] for message in report["messages"] if message["code"] == code]
    return message


def column(records, name):
    return {key: record.get(name, record["attributes"].get(name)) for key, record in records.items()}
