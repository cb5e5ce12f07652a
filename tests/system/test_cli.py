import json
import re
import subprocess
import sys

import pytest

from portal.db.embedded import free_port
from portal.runtime.environment import Environment


def test_the_overview_lists_the_commands_by_the_names_that_users_type(succeed):
    assert re.search(r"^  sql-access +\w+", succeed(), re.MULTILINE)


@pytest.mark.parametrize("call", [["uplaod"], ["token", "create"]])
def test_a_wrong_call_is_status_2(assay, call):
    ended = assay(*call)
    assert (ended.returncode, ended.stdout) == (2, "")


def test_a_refusal_is_status_1_and_with_json_still_one_value(assay):
    ended = assay("token", "list", "--location", "no/such", "--json")
    assert (ended.returncode, json.loads(ended.stdout)["code"]) == (1, "unknown_location")


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ({"DATABASE_URL": "sqlite:///assay.db"}, "postgresql://"),
        ({"DATABASE_URL": "postgresql://assay:hush-hush@127.0.0.1:{port}/assay"}, "does not answer"),
        ({"DATABASE_URL": "$hush-hush"}, "postgresql://"),
        ({"DATABASE_URL": "postgresql://assay:hush-hush/x@127.0.0.1:{port}/assay"}, "%2F"),
        ({"DATABASE_URL": "postgre://assay:hush-hush@127.0.0.1:{port}/assay"}, "postgresql://"),
        ({"EMAIL_URL": "smtp://assay:hush-hush#@127.0.0.1:{port}"}, "EMAIL_URL"),
        ({"ASSAY_HOME": __file__}, "ASSAY_HOME"),
        ({"ASSAY_WORKERS": "two"}, "ASSAY_WORKERS"),
    ],
)
def test_a_bad_setting_is_named_without_a_traceback(assay, setting, said):
    ended = assay("location", "list", env={name: value.format(port=free_port()) for name, value in setting.items()})
    assert ended.returncode == 1
    assert said in ended.stderr
    assert "Traceback" not in ended.stderr
    assert "hush-hush" not in ended.stderr


def test_an_upload_imports_nothing_that_only_the_web_or_other_formats_need(assay, location, tmp_path):
    (tmp_path / "sites.csv").write_text("key,name\nA,Head office\n")
    ended = assay("upload", tmp_path / "sites.csv", "--location", location, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ended.returncode == 0
    imported = set(re.findall(r"\| +(\w+)", ended.stderr))
    assert not imported & {"allauth", "boto3", "numpy", "openpyxl", "phonenumbers", "rest_framework", "unfold"}


def test_a_report_prints_where_the_terminal_lacks_a_letter(assay, location, tmp_path):
    (path := tmp_path / "sites.csv").write_text("key,city\nA,Łódź\n", encoding="utf-8")
    ended = assay("upload", path, "--preview", "--location", location, env={"PYTHONIOENCODING": "ascii"})
    assert (ended.returncode, "\\u0141\\xf3d\\u017a" in ended.stdout) == (0, True)


def test_json_stays_json_where_the_terminal_lacks_a_letter(assay, location, tmp_path):
    (path := tmp_path / "sites.csv").write_text("key,country\nA,Łódź\n", encoding="utf-8")
    ended = assay("upload", path, "--json", "--location", location, env={"PYTHONIOENCODING": "ascii"})
    assert json.loads(ended.stdout)["messages"][0]["value"] == "Łódź"


def test_a_secret_may_start_with_a_dollar(monkeypatch):
    monkeypatch.setenv("ASSAY_OIDC_SECRET", "$HOME")
    assert Environment().str("ASSAY_OIDC_SECRET") == "$HOME"


def test_on_windows_one_sentence_names_wsl():
    as_on_windows = (
        "import signal, sys; del signal.SIGHUP; sys.modules['fcntl'] = None; import portal.cli as c; c.main()"
    )
    ended = subprocess.run([sys.executable, "-c", as_on_windows, "--help"], capture_output=True, text=True)
    assert (ended.returncode, "WSL" in ended.stderr, ended.stderr.count("\n")) == (1, True, 1)
