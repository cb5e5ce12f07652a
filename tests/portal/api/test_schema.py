"""The OpenAPI schema is valid, and the server keeps to it whatever it is sent."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import tomli_w
from drf_spectacular.validation import validate_schema

from tests.portal.access.objects import Objects

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES")
"""Set it for a long run, which also tries each boundary of each parameter."""


def test_the_schema_is_valid_and_its_pages_load_nothing_from_elsewhere(api):
    validate_schema(api.read("http://localhost/api/v1/schema"))
    addresses = re.findall('(?:src|href)="(.*?)"', api.get("http://localhost/api/v1/docs").text)
    assert len(addresses) > 3
    for address in addresses:
        assert address.startswith("/")
        assert api.get(f"http://localhost{address}").status_code == 200


def test_schemathesis_finds_no_crash_and_no_mismatch(live, server, location, tmp_path):
    objects = Objects(location)
    path = {"tenant": location.tenant.slug, "location": location.slug, "entity": "site", "feed": objects.feed}
    path |= {"batch": objects.batch, "load": str(objects.open_load), "queue": "people"}
    path |= {"domain": "customer", "publisher": "crm", "golden_id": objects.golden}
    configuration = {
        "headers": {"Authorization": f"Bearer {live.token}"},
        "parameters": {"query.wait": 0} | {f"path.{name}": value for name, value in path.items()},
        # A well-formed call may still name a job, a cursor or a record that does not exist.
        "checks": {"positive_data_acceptance": {"expected-statuses": ["2xx", "400", "403", "404", "409"]}},
    }
    (tmp_path / "schemathesis.toml").write_text(tomli_w.dumps(configuration))
    options = {
        "seed": 1,
        "max-examples": EXAMPLES or 4,
        "phases": "coverage,fuzzing" if EXAMPLES else "fuzzing",
        "suppress-health-check": "all",
        # The permission table tries each call with no token.
        "exclude-checks": "ignored_auth",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/v1/schema"]
    command += [f"--{name}={value}" for name, value in options.items()]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(ran.stdout)
    assert ran.returncode == 0, ran.stderr
    operations = sum(map(len, httpx.get(f"{server.url}/api/v1/schema").json()["paths"].values()))
    assert f"Tested: {operations}\n" in ran.stdout
