import json

import pytest


@pytest.fixture
def run(assay, location, tmp_path):
    def command(*arguments, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.{'toml' if name == 'hub' else 'csv'}").write_text(text)
        return assay(*arguments, "--location", location, cwd=tmp_path)

    return command


def test_preview_approve_report_and_undo(run, records):
    preview = run("upload", "sites.csv", "--preview", "--json", sites="key,name,country\nA,\x1b[2J,BE\nB,x,Belgum\n")
    shown = json.loads(preview.stdout)
    assert (preview.returncode, [change["key"] for change in shown["changes"]]) == (3, ["A"])
    text = run("report", shown["batch"], "--errors", "errors.xlsx").stdout
    assert all(part in text for part in ("create site A", "line 3, country: 'Belgum'", "assay approve"))
    assert "\x1b" not in text
    applied = json.loads(run("approve", shown["batch"], "--json").stdout)
    assert list(records("site")) == ["A"]
    assert json.loads(run("report", applied["batch"], "--changes").stdout) == shown["changes"][0]
    assert (run("undo", applied["batch"]).returncode, records("site")) == (0, {})
    again = run("undo", applied["batch"])
    assert (again.returncode, again.stdout, "undoes batch" in again.stderr) == (1, "", True)


def test_configure_applies_shows_and_refuses(run):
    text = '[location]\ntime_zone = "Europe/Paris"\n'
    assert run("configure", "hub.toml", hub=text).returncode == 0
    refused = run("configure", "hub.toml", hub="[location]\ndate_order = 'ymd'")
    assert (refused.returncode, refused.stderr.split(":")[0]) == (1, "location.date_order")
    assert run("configure", "--show").stdout == text
