"""Installs Assay outside the checkout, from a wheel, from git and with its oldest libraries, and uses it."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.processes import serving

CHECKOUT = Path(__file__).resolve().parents[1]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def installed(requirement, folder):
    run("uv", "venv", "--quiet", "--python", sys.executable, folder)
    run("uv", "pip", "install", "--quiet", "--python", folder, "--constraints", "versions.txt", requirement)
    return folder


def installed_with_oldest_libraries(clone):
    """In a clone, since this rewrites the lock file."""
    run("git", "clone", "--quiet", CHECKOUT, clone)
    lowest = ("--resolution", "lowest-direct", "--python", sys.executable, "--project", clone)
    run("env", "-u", "VIRTUAL_ENV", "-u", "UV_PROJECT_ENVIRONMENT", "uv", "sync", "--quiet", *lowest)
    return clone / ".venv"


def check(how, folder):
    assay = folder / "bin" / "assay"
    os.environ["ASSAY_HOME"] = str(folder / "home")
    try:
        with serving("demo", program=[assay]) as demo, httpx.Client(base_url=demo.url) as browser:
            page = browser.get("/", follow_redirects=True).raise_for_status()
            assets = re.findall(r'"(/static/[^"]+)"', page.text)
            assert any(asset.endswith(".css") for asset in assets), page.text
            for asset in assets:
                browser.get(asset).raise_for_status()
        report = json.loads(run(assay, "upload", "sites.csv", "--json"))
        assert report["counts"]["site"]["created"] == 1, report
    finally:
        run(assay, "database", "stop")
    print(f"Works when installed {how}")


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    run("uv", "build", "--quiet", "--wheel", "--out-dir", scratch, CHECKOUT)
    locked = run("uv", "export", "--quiet", "--project", CHECKOUT, "--no-dev", "--no-emit-project", "--no-hashes")
    os.chdir(scratch)
    Path("versions.txt").write_text(locked)
    Path("sites.csv").write_text("key,name\nBRU-01,Head office\n")
    check("from a wheel", installed(next(scratch.glob("*.whl")), scratch / "from-wheel"))
    check("from git", installed(f"git+{CHECKOUT.as_uri()}", scratch / "from-git"))
    check("with the oldest libraries", installed_with_oldest_libraries(scratch / "clone"))
