import json

import openpyxl

from tests.uploads.helpers import outcome


def test_real_buildings_load_and_their_export_changes_nothing(assay, location, shared_data, tmp_path):
    def upload(*arguments):
        ended = assay("upload", *arguments, "--location", location, "--json")
        assert ended.returncode == 0, ended.stderr
        return outcome(json.loads(ended.stdout))

    buildings = (shared_data / "sites" / "meta_open.csv", "--entity", "site", "--map", "key=uid")
    assert upload(*buildings) == {"site": {"created": 507}}
    assert upload(*buildings) == {"site": {"unchanged": 507}}
    assay("export", "site", "--output", tmp_path / "out.xlsx", "--location", location)
    assert upload(tmp_path / "out.xlsx") == {"site": {"unchanged": 507}}


def test_upload_tells_by_its_exit_status_how_it_went(assay, location, tmp_path):
    (tmp_path / "sites.csv").write_text("key,country\nA,Belgum\nB,BE\n")
    assert assay("upload", tmp_path / "sites.csv", "--location", location).returncode == 3
    absent = assay("upload", tmp_path / "absent.csv", "--location", location)
    assert (absent.returncode, "cannot be read" in absent.stderr) == (1, True)
    assert assay("upload", tmp_path / "sites.csv", "--map", "key").returncode == 2
    assert [site["key"] for site in json.loads(assay("export", "site", "--json", "--location", location).stdout)] == [
        "B"
    ]


def test_template_writes_a_workbook_or_says_why_not(assay, location, tmp_path):
    assert assay("template", tmp_path / "t.xlsx", "--location", location).returncode == 0
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active.title == "Sites"
    failed = assay("template", tmp_path / "absent" / "t.xlsx", "--location", location)
    assert (failed.returncode, "cannot be written" in failed.stderr) == (1, True)
