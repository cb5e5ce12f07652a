import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from portal.cli import COMMANDS
from portal.runtime.program import ASSAY
from tests.paths import ROOT


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_tutorial_prints_what_it_says(new_home, tmp_path):
    """Its `sh` blocks are run. Those marked `bash` need a terminal."""
    environment = os.environ | new_home() | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(r"```(sh|text)\n(.*?)```", read("docs/tutorials/first-ten-minutes.md"), re.DOTALL)
    assert blocks
    for kind, block in blocks:
        if kind == "sh":
            ended = subprocess.run(["sh", "-ec", block], cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert ended.returncode in (0, 3), ended.stderr
        else:
            assert block in ended.stdout


def test_every_command_is_described():
    assert [name for name in COMMANDS if not re.search(rf"`{name}[ `]", read("docs/reference/commands.md"))] == []


def test_every_setting_is_described():
    variables = re.findall(r'env\.\w+\("(\w+)"', read("portal/settings.py"))
    assert [name for name in variables if f"`{name}`" not in read("docs/reference/settings.md")] == []


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")
def test_the_golden_tutorial_prints_what_it_says(server, location):
    page = read("docs/tutorials/golden-records.md")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    script = f'assay() {{ {shlex.join(ASSAY)} "$@" --location {location}; }}\n{script}'
    environment = os.environ | {"API": f"{server.url}/api/v1/{location}"}
    ended = subprocess.run(
        ["sh", "-ec", script], cwd=ROOT / "examples/customers", env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    assert [said for said in re.findall(r"```text\n(.*?)\n```", page, re.DOTALL) if said not in ended.stdout] == []
