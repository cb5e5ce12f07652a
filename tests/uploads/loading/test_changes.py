import io

import openpyxl

from hub.batches.loads import get_batch
from uploads.writers.workbooks import write_changes


def test_a_batchs_changes_have_a_row_for_each_field(location, upload):
    upload("sites.csv", "key,name,latitude\nA,old,1\n")
    report = upload("sites.csv", "key,name,latitude\nA,=1+1,\n", preview=True)
    out = io.BytesIO()
    write_changes(get_batch(location, report["batch"]), out)
    assert list(openpyxl.load_workbook(out).active.values)[1:] == [
        ("site", "A", "update", None, "name", "old", "=1+1"),
        ("site", "A", "update", None, "latitude", "1", None),
    ]
