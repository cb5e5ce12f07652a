"""A home that the released version filled, opened with today's code."""

import json
import os
import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import httpx
import psycopg
import pytest

from portal.db.embedded import EmbeddedServer
from tests.paths import ROOT
from tests.processes import serving

RELEASE = "6dd47fa"
PLACE = ("--location", "demo/main")

CONFIGURATION = """
[entities.event.attributes]
cost = { kind = "integer", min = 1000, max = 0 }  # The release accepted this.

[domains.person.fields]
name = { kind = "person_name", required = true }
email = { kind = "email" }
born = { kind = "date" }
postcode = { kind = "postcode" }
"""
CHANNEL = "channels/customer/netsuite"
KEPT = [
    *(f"records/{entity}" for entity in ("site", "source", "event", "user", "customer", "person")),
    *("history/site?key=BRU-01", "history/source?key=CP-4121", "loads", "feeds/chargers/runs"),
    *("quarantine/customer", "quarantine/person", CHANNEL),
]


def people():
    """200 made-up people. A third are in the second list too, with a slip in the name or without an e-mail address."""
    chance = random.Random(1)

    def word():
        return "".join(chance.choice("bdfgklmnprstv") + chance.choice("aeiou") for _ in range(3)).title()

    first, second = [], [{"key": "nameless", "email": "nameless@example.com"}]
    for number in range(200):
        name, born = (
            f"{word()} {word()}",
            f"{chance.randint(1940, 2000)}-0{chance.randint(1, 9)}-{chance.randint(10, 28)}",
        )
        email, postcode = f"{word()}@example.com".lower(), str(chance.randint(1000, 9999))
        first.append({"key": str(number), "name": name, "email": email, "born": born, "postcode": postcode})
        if number % 3 == 0:
            second.append(first[-1] | chance.choice([{"name": name[:-1]}, {"email": None}]))
    return first, second


@pytest.fixture(scope="module")
def released_program(pytestconfig):
    """The release with the libraries of its own lock file. It stays in pytest's cache for the next run."""
    source = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if source.returncode or not shutil.which("uv"):
        pytest.skip("needs uv, and a clone with its history")
    folder = pytestconfig.cache.mkdir(f"release-{RELEASE}")
    if not (folder / "uv.lock").exists():
        subprocess.run(["tar", "-x"], input=source.stdout, cwd=folder, check=True)
    own_folder = os.environ | {"UV_PROJECT_ENVIRONMENT": ".venv"}
    subprocess.run(["uv", "sync", "--quiet", "--frozen", "--no-dev"], cwd=folder, env=own_folder, check=True)
    return folder / ".venv/bin/assay"


@dataclass
class Home:
    environment: dict
    token: str = ""
    login: str = ""
    open_load: int = 0
    queued_batch: int = 0
    examples: Path = Path()
    answers: dict = None

    def client(self, server):
        def check(answer):
            assert answer.is_success, answer.read()

        headers, url = {"Authorization": f"Bearer {self.token}"}, f"{server.url}/api/v1/demo/main/"
        return httpx.Client(base_url=url, headers=headers, timeout=90, event_hooks={"response": [check]})


def read_all(api):
    answers = {path: api.get(httpx.URL(path).copy_add_param("limit", 10_000)).json()["results"] for path in KEPT}
    answers["batches"] = [
        {name: batch[name] for name in ("batch", "status", "counts")} for batch in api.get("batches").json()["results"]
    ]
    for number in (batch["batch"] for batch in answers["batches"] if batch["status"] != "queued"):
        answers[number] = api.get(f"batches/{number}/changes?limit=10000").json()["results"]
    answers["delta"] = api.get("feeds/chargers/delta").text
    return answers


@pytest.fixture(scope="module")
def home(released_program, tmp_path_factory):
    """The demo has records with history, a feed with a held run, and a domain with rules. The rest is added."""
    folder = tmp_path_factory.mktemp("upgrade")
    home = Home({"ASSAY_HOME": str(folder / "home"), "ASSAY_WORKERS": "1"})
    home.examples = released_program.parents[2] / "examples/demo"

    def run(*arguments):
        command = [released_program, *arguments, *PLACE]
        return subprocess.check_output(command, env=os.environ | home.environment, cwd=folder, text=True).strip()

    try:
        with serving("demo", home.environment, program=[released_program]) as server:
            (folder / "more.toml").write_text(CONFIGURATION)
            run("configure", "more.toml")
            home.token, home.login = run("token", "create", "--role", "admin"), run("sql-access")
            with home.client(server) as api, psycopg.connect(home.login, autocommit=True) as sql:
                for publisher, records in zip(("crm", "shop"), people(), strict=True):
                    api.post("records/person?wait=60", json={"publisher": publisher, "records": records})
                api.post("records/site?wait=60", json={"records": [{"key": "BRU-01", "name": "Renamed"}]})
                (home.open_load,) = sql.execute("SELECT new_load('still open')").fetchone()
                sql.execute("INSERT INTO landing_site (load_id, key) VALUES (%s, 'LANDED')", [home.open_load])
                api.post("queues/default/pause")
                home.queued_batch = api.post("uploads", files={"file": ("sites.csv", "key\nQUEUED\n")}).json()["batch"]
                home.answers = read_all(api)
        yield home
    finally:
        EmbeddedServer(folder / "home").stop()


@pytest.fixture(scope="module")
def upgraded(home):
    """Today's server on that home, and what it answers before anything is changed."""
    with serving("serve", home.environment) as server, home.client(server) as api:
        answers = read_all(api)
        api.post("queues/default/resume")
        yield api, answers


@pytest.fixture
def api(upgraded):
    return upgraded[0]


def as_far_as(new, old):
    """`new` without the members that a later version has added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_far_as(new[name], old[name]) for name in old if name in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, new, old))
    return new


def changed(report, entity):
    return {
        what: count for what, count in report["counts"][entity].items() if count and what not in ("rows", "unchanged")
    }


def test_everything_is_there(home, upgraded):
    assert all(home.answers[path] for path in KEPT)
    assert {"done", "held", "previewed", "queued"} <= {batch["status"] for batch in home.answers["batches"]}
    for path, old in home.answers.items():
        assert as_far_as(upgraded[1][path], old) == old, path


def test_the_queued_batch_and_the_open_load_are_applied(home, api):
    with psycopg.connect(home.login, autocommit=True) as sql:
        (batch,) = sql.execute("SELECT submit_load(%s)", [home.open_load]).fetchone()
        for number in (home.queued_batch, batch):
            assert api.get(f"batches/{number}?wait=60").json()["status"] == "done"
        assert sql.execute("SELECT count(*) FROM sites WHERE key IN ('LANDED', 'QUEUED')").fetchone() == (2,)


def test_an_old_batch_is_undone(home, api):
    renaming = home.answers["history/site?key=BRU-01"][-1]
    assert api.post(f"batches/{renaming['batch']}/undo?wait=60").json()["status"] == "done"
    (site,) = api.get("records/site?key=BRU-01").json()["results"]
    assert site["name"] == renaming["before"]["name"] != "Renamed"


def test_the_held_batch_can_still_be_approved_and_the_feed_gives_only_differences(home, api):
    def deliver(text):
        return api.post("feeds/chargers?wait=60", files={"file": ("chargers.csv", text)}).json()

    (held,) = (batch for batch in home.answers["batches"] if batch["status"] == "held")
    approved = api.post(f"batches/{held['batch']}/approve?wait=60").json()
    assert (approved["status"], changed(approved, "source")) == ("done", changed(held, "source"))
    last = (home.examples / "chargers-wednesday.csv").read_text()
    report = deliver(last.replace("13896513", "13896514") + "CP-NEW,BRU-01,New,electricity,Charge point,kWh,1\n")
    assert [report["feed"][what] for what in ("added", "updated", "deleted")] == [1, 1, 0]
    assert changed(report, "source") == {"created": 1, "updated": 1}


def test_the_learned_domain_goes_on_matching(home, api):
    assert len(home.answers["records/person"]) < 220  # The release had found the duplicates.
    known = people()[0][1]
    api.post("records/person?wait=60", json={"publisher": "desk", "records": [known | {"name": known["name"] + "n"}]})
    links = api.get("exports/person?links=true&format=jsonl").text.splitlines()
    golden = {(link["publisher"], link["key"]): link["golden_id"] for link in map(json.loads, links)}
    assert golden["desk", "1"] == golden["crm", "1"]
    assert len(set(golden.values())) == len(home.answers["records/person"])


def test_a_request_that_was_read_can_be_acked(home, api):
    request = next(request for request in home.answers[CHANNEL] if request["operation"] == "create")
    assert api.post(f"{CHANNEL}/ack", json={"requests": [{"id": request["id"], "key": "NS-NEW"}]}).json()["acked"] == 1
    assert request["id"] not in [waiting["id"] for waiting in api.get(CHANNEL).json()["results"]]


def test_the_configuration_can_be_replaced(home, api, succeed, tmp_path):
    stored = succeed("configure", "--show", *PLACE, env=home.environment)
    (tmp_path / "repaired.toml").write_text(stored.replace("min = 1000", "min = 0"))
    assert "now has" in succeed("configure", tmp_path / "repaired.toml", "--replace", *PLACE, env=home.environment)
