"""Publishers and a steward work on mastered sites and their meters in random order."""

import os
import random
from contextlib import suppress
from itertools import count

import pytest

from hub.errors import Refused
from tests.hub.golden.test_convergence import System, intervene
from tests.hub.mastering.estate import METERS

SEEDS = range(int(os.environ.get("MASTERING_SEEDS", "2")))
PUBLISHERS = ("crm", "utility", "hub")
SITES = """
[jobs.default]
max_cleared = 1

[domains.site]
rules = [{ exact = ["street"] }]
steps = [{ do = "validate", field = "name", pattern = "[^?]*" }]
"""


def check(estate):
    """The sites are the golden records, and no meter is without one."""
    sites = {site["key"]: site for site in estate.sites.export()}
    goldens = {golden["golden_id"]: golden for golden in estate.sites.goldens()}
    assert sites.keys() == goldens.keys()
    for key, site in sites.items():
        assert [site[name] for name in ("name", "street")] == [goldens[key][name] for name in ("name", "street")]
    assert set(estate.site_of().values()) <= sites.keys()


class Work:
    """Each action gives the report of its batch, or None if there was nothing to do it to."""

    def __init__(self, estate, seed):
        self.estate, self.dice, self.numbers = estate, random.Random(seed), count()
        self.named = {}
        """For each meter, the publisher and key that it was last sent with."""

    def act(self):
        weights = {"site": 6, "meter": 6, "delete_site": 1, "delete_meter": 1, "merge": 3, "split": 4, "settle": 2}
        with suppress(Refused):
            return getattr(self, self.dice.choices(list(weights), list(weights.values()))[0])()

    def links(self):
        return {tuple(link.split(":", 1)): key for key, links in self.estate.links().items() for link in links}

    def site(self):
        name = "?" if self.dice.random() < 0.2 else f"Site {next(self.numbers)}"
        key, street = self.dice.choice("ABC"), self.dice.choice("1234")
        return self.estate.sites.put(self.dice.choice(PUBLISHERS), key, name=name, street=street)

    def meter(self):
        waiting = [(case["publisher"], key) for key, case in self.estate.sites.cases().items()]
        if known := sorted({*self.links(), *waiting}):
            publisher, site = self.dice.choice(known)
            key = f"{publisher}-{self.dice.randrange(3)}"
            self.named[key] = (publisher, site)
            return self.estate.meters.put(publisher, key, site=site)
        return None

    def delete_site(self):
        if links := sorted(self.links()):
            publisher, key = self.dice.choice(links)
            self.named = {meter: named for meter, named in self.named.items() if named != (publisher, key)}
            return self.estate.sites.delete(publisher, key)
        return None

    def delete_meter(self):
        if meters := sorted(self.estate.site_of()):
            key = self.dice.choice(meters)
            self.named.pop(key, None)
            return self.estate.meters.delete(key.partition("-")[0], key)
        return None

    def merge(self):
        if len(keys := list(self.estate.links())) > 1:
            return self.estate.sites.decide("merge", self.dice.sample(keys, 2))
        return None

    def split(self):
        if shared := [(key, links) for key, links in self.estate.links().items() if len(links) > 1]:
            key, links = self.dice.choice(shared)
            return self.estate.sites.decide("split", key, [tuple(self.dice.choice(links).split(":", 1))])
        return None

    def settle(self):
        if cases := list(self.estate.sites.cases().values()):
            case = self.dice.choice(cases)
            return self.estate.sites.put(case["publisher"], case["key"], name=f"Site {next(self.numbers)}")
        return None


@pytest.fixture(params=["plain meters", "mastered meters"])
def meters(request):
    return METERS if request.param == "mastered meters" else ""


@pytest.mark.parametrize("seed", SEEDS)
def test_meters_stay_with_the_site_that_was_named_and_each_batch_can_be_undone(plain, configure, meters, seed):
    configure(SITES + meters)
    work, past = Work(plain, seed), {}

    def state(**options):
        return plain.sites.export(**options), plain.meters.export(**options), plain.links(**options)

    after = state()
    for _ in range(30):
        before, named = after, dict(work.named)
        if not (report := work.act()):
            continue
        assert report["status"] != "failed", report["messages"]
        after = past[report["batch"]] = state()
        check(plain)
        links, site_of = work.links(), plain.site_of()
        for meter, link in work.named.items():
            assert link not in links or site_of[meter] == links[link], (meter, link)
        if work.dice.random() < 0.3:
            undone = plain.undo(report)
            assert state() == before, undone["messages"]
            if work.dice.random() < 0.5:
                plain.undo(undone)
                assert state() == after
            else:
                after, work.named = before, named
    for batch in work.dice.sample(sorted(past), 5):
        assert state(as_of=batch) == past[batch]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_undo_of_an_earlier_batch_leaves_a_meter_without_a_site(plain, configure, meters, seed):
    configure(SITES + meters)
    work, reports = Work(plain, seed + 1000), []
    for _ in range(30):
        if len(reports) > 5 and work.dice.random() < 0.3:
            report = plain.undo(reports.pop(-work.dice.randint(1, 6)))
        else:
            report = work.act()
        if report and report["status"] != "failed":
            reports.append(report)
        check(plain)


class SystemWithMeters(System):
    """It puts a meter at each site that it publishes, and deletes the meter with the site."""

    def __init__(self, estate, *arguments):
        super().__init__(estate.sites, *arguments)
        self.meters, self.metered = estate.meters, set()

    def publish(self):
        waiting = [row["key"] for row in self.outbox]
        if gone := self.metered - self.records.keys():
            self.meters.send(self.code, *({"key": key, "operation": "delete"} for key in sorted(gone)))
        super().publish()
        new = (self.records.keys() & waiting) - self.metered - {row["key"] for row in self.outbox}
        if new:
            self.meters.send(self.code, *({"key": key, "site": key} for key in sorted(new)))
        self.metered = (self.metered - gone) | new


@pytest.mark.parametrize("seed", SEEDS)
def test_systems_converge_on_one_estate(plain, configure, seed):
    dice, numbers = random.Random(seed), count(1)
    configure(
        "[entities.site.attributes]\nemail = {}\nphone = {}\n"
        '[domains.site]\nrules = [{ exact = ["email"] }]\n'
        "publishers = { erp = { channel = true }, crm = { channel = true } }\n" + (METERS if seed % 2 else "")
    )
    hub = plain.sites.open("erp", "crm")
    systems = [SystemWithMeters(plain, code, dice, numbers) for code in ("erp", "crm")]
    weights = {"create": 3, "edit": 4, "delete": 1, "publish": 8, "read": 5, "apply": 5, "ack": 3, "crash": 1}
    for action in dice.choices(list(weights), list(weights.values()), k=70):
        getattr(dice.choice(systems), action)()
        if dice.random() < 0.1:
            intervene(hub, dice, numbers)
        if action in ("publish", "ack"):
            check(plain)
    for _ in range(10):
        for case in hub.cases().values():
            hub.decide("create", [case["id"]])
        if not any([system.catch_up() for system in systems]) and not hub.cases():  # noqa: C419 - all take a turn
            break
    else:
        pytest.fail("The channels do not fall silent.")

    check(plain)
    sites = {site["key"]: site | site["attributes"] for site in hub.export()}
    site_of = {link.partition(":")[2]: key for key, links in plain.links().items() for link in links}
    assert plain.site_of() == site_of
    for system in systems:
        for key, record in system.records.items():
            assert all(sites[site_of[key]].get(name) == value for name, value in record.items())
