import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from portal.cli import COMMANDS
from portal.runtime.program import ASSAY
from tests.paths import ROOT
from tests.system.message_codes import FRAMEWORK_CODES, codes_in_source
from uploads.config.document import Configuration


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*MANUAL, *ROOT.glob("*.md"), *(ROOT / "examples").rglob("*.md")]
VARIABLES = re.findall(r'env\.\w+\("(\w+)"', read("portal/settings.py"))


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
    assert [name for name in VARIABLES if f"`{name}`" not in read("docs/reference/settings.md")] == []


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


def documented_codes():
    """The codes in the first column of each table; for unknown names, in the second."""
    page = read("docs/reference/message-codes.md")
    cells = re.findall(r"^\| (`[^|]*)\|", page, re.MULTILINE) + re.findall(r"\| (`unknown_.*)\|$", page, re.MULTILINE)
    return {code for cell in cells for code in re.findall(r"`([a-z_]+)`", cell.split("|")[0])}


def test_the_message_codes_are_those_of_the_source():
    assert documented_codes() == {*codes_in_source(), *FRAMEWORK_CODES}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", read(page), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link that stays in the repository, as a file and an anchor."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert [page.name for page in MANUAL if page not in listed] == []


def examples(*languages):
    pattern = rf"^```(?:{'|'.join(languages)})\n(.*?)^```"
    return [block for page in MANUAL for block in re.findall(pattern, read(page), re.DOTALL | re.MULTILINE)]


def test_every_variable_has_an_example():
    shown = set(re.findall(r"\b(\w+)=", "".join(examples("sh", "bash", "console"))))
    assert [name for name in VARIABLES if name not in shown] == []


def settings_used(value, schema, models):
    """The name and description of each setting that a piece of TOML uses, by the configuration's JSON schema."""
    for choice in schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from settings_used(value, choice, models)
    if "$ref" in schema:
        yield from settings_used(value, models[schema["$ref"].rpartition("/")[2]], models)
    if isinstance(value, list):
        for item in value:
            yield from settings_used(item, schema.get("items", {}), models)
    elif isinstance(value, dict):
        of_any_name = [*schema.get("patternProperties", {}).values(), schema.get("additionalProperties")]
        for name, inner in value.items():
            if name in schema.get("properties", ()):
                yield name, schema["properties"][name].get("description")
                yield from settings_used(inner, schema["properties"][name], models)
            elif isinstance(of_any_name[0], dict):
                yield from settings_used(inner, of_any_name[0], models)


def test_every_setting_of_the_configuration_has_an_example():
    """A setting that several models inherit, with one name and description, needs one example."""
    schema = Configuration.model_json_schema()
    models = schema["$defs"]
    used = {each for block in examples("toml") for each in settings_used(tomllib.loads(block), schema, models)}
    lacking = [
        f"{model['title']}.{name}"
        for model in (schema, *models.values())
        for name, setting in model.get("properties", {}).items()
        if (name, setting.get("description")) not in used
    ]
    assert lacking == []
