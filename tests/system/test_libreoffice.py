"""Assay's workbooks come back right after LibreOffice has opened, edited and saved them."""

import io
import shutil
import subprocess

import pytest

from hub.batches.loads import get_batch
from uploads.writers.error_workbook import write_errors
from uploads.writers.export import export

pytestmark = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")

MACRO = """<?xml version="1.0" encoding="UTF-8"?>
<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Module1" script:language="StarBasic">
Sub Retype(source, target, format, old, typed)
    book = StarDesktop.loadComponentFromURL(source, "_blank", 0, Array())
    sheet = book.Sheets(0)
    search = sheet.createSearchDescriptor()
    search.SearchString = old
    search.SearchWords = True
    sheet.findFirst(search).FormulaLocal = typed
    Dim options(0) As New com.sun.star.beans.PropertyValue
    options(0).Name = "FilterName"
    options(0).Value = format
    book.storeToURL(target, options())
    book.close(True)
End Sub
</script:module>"""
FILTERS = {"xlsx": "Calc MS Excel 2007 XML", "ods": "calc8", "xls": "MS Excel 97"}
SITES = "key,name,postal_code,country,latitude\n00417,=SUM(A1),01234,BE,50.85\nB,Dépôt,9000,Narnia,51.05\n"


@pytest.fixture(scope="module")
def retype(tmp_path_factory):
    """Types another value into the cell that shows `old`, and saves the workbook."""
    folder = tmp_path_factory.mktemp("office")
    office = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    subprocess.run([*office, "--terminate_after_init"], check=True, timeout=240)
    (folder / "profile/user/basic/Standard/Module1.xba").write_text(MACRO)

    def run(content, suffix, old, typed):
        source, target = folder / "source.xlsx", folder / f"edited.{suffix}"
        source.write_bytes(content)
        target.unlink(missing_ok=True)
        arguments = ",".join(f'"{each}"' for each in (source.as_uri(), target.as_uri(), FILTERS[suffix], old, typed))
        subprocess.run([*office, f"macro:///Standard.Module1.Retype({arguments})"], check=True, timeout=240)
        return target.read_bytes()

    return run


@pytest.mark.parametrize("suffix", FILTERS)
def test_an_edited_export_changes_only_the_edited_cell(retype, upload, location, records, suffix):
    upload("sites.csv", SITES.replace("Narnia", "FR"))
    before = records("site")
    report = upload(f"sites.{suffix}", retype(b"".join(export(location, "site", "xlsx")), suffix, "51.05", "52.5"))
    assert (report["status"], report["counts"]["site"]["unchanged"]) == ("done", 1)
    assert records("site") == before | {"B": before["B"] | {"latitude": 52.5}}


def test_a_corrected_error_workbook_loads(retype, upload, location, records):
    workbook = io.BytesIO()
    write_errors(get_batch(location, upload("sites.csv", SITES, strict=True)["batch"]), workbook)
    assert upload("errors.xlsx", retype(workbook.getvalue(), "xlsx", "Narnia", "France"))["status"] == "done"
    stored = {key: (site["name"], site["postal_code"], site["country"]) for key, site in records("site").items()}
    assert stored == {"00417": ("=SUM(A1)", "01234", "BE"), "B": ("Dépôt", "9000", "FR")}
