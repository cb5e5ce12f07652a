"""The examples of docs/how-to/use-rest.md run, and print what their comments say."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.paths import ROOT

PAGE = ROOT / "docs/how-to/use-rest.md"
NEEDS_TOOLS = pytest.mark.skipif(not all(map(shutil.which, ("bash", "curl", "jq"))), reason="needs bash, curl and jq")


@pytest.mark.parametrize(
    ("language", "interpreter"),
    [pytest.param("sh", ["bash", "-euo", "pipefail"], marks=NEEDS_TOOLS), ("python", [sys.executable])],
)
def test_the_examples_print_what_they_say(live, tmp_path, language, interpreter):
    script = "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.M | re.S))
    environment = os.environ | {"API": str(live.base_url).rstrip("/"), "TOKEN": live.token}
    ran = subprocess.run([*interpreter, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ran.stdout.splitlines() == re.findall("^# (.*)", script, re.M) != []
