"""Three simulated systems publish, read, ack, echo, delete and crash in random order."""

import os
import random
from contextlib import suppress
from graphlib import TopologicalSorter
from itertools import count

import pytest

from hub.errors import WrongState
from hub.models import Batch, Link
from tests.hub.golden.hub import Hub

FIELDS = ("name", "email", "city", "phone")
DOMAIN = """
[domains.customer]
{matching}
fields = {{ name = {{}}, email = {{ kind = "email" }}, city = {{ {rule} }}, phone = {{ kind = "phone" }} }}

[domains.customer.publishers]
erp = {{ channel = true }}
crm = {{ channel = true, fields = "changed" }}
shop = {{ channel = true, deletes = true }}
"""


class System:
    """Keeps its records and an outbox on disk. A crash loses the requests in hand and the acks that it owes."""

    def __init__(self, hub, code, dice, numbers):
        self.hub, self.code, self.dice, self.numbers = hub, code, dice, numbers
        self.records, self.outbox, self.made = {}, [], {}
        self.in_hand, self.owed = [], []

    def value(self, field):
        number = next(self.numbers)
        return f"+3225{number:06}" if field == "phone" else f"{field} {number}"

    def write(self, key, values):
        record = self.records.setdefault(key, dict.fromkeys(FIELDS))
        record.update(values)
        # shop writes values its own way.
        own = {name: text and text.upper().replace("+32", "+32 ") for name, text in record.items()}
        self.outbox.append({"key": key, **(own if self.code == "shop" else record)})

    def remove(self, key):
        if self.records.pop(key, None):
            self.outbox.append({"key": key, "operation": "delete"})

    def create(self):
        email = f"desk{self.dice.randrange(4)}@example.org"
        self.write(f"{self.code}-{next(self.numbers)}", {"name": self.value("name"), "email": email})

    def edit(self):
        if self.records:
            field = self.dice.choice(["name", "city", "phone"])
            value = None if field != "name" and self.dice.random() < 0.2 else self.value(field)
            self.write(self.dice.choice(sorted(self.records)), {field: value})

    def delete(self):
        if self.records:
            self.remove(self.dice.choice(sorted(self.records)))

    def publish(self):
        """One batch, of the oldest changes that each name another record."""
        rows = {}
        while self.outbox and self.outbox[0]["key"] not in rows:
            row = self.outbox.pop(0)
            rows[row["key"]] = row
        if rows:
            assert self.hub.send(self.code, *rows.values())["status"] in ("done", "warning")

    def read(self):
        self.in_hand = self.hub.read(self.code)

    def apply(self):
        for request in self.in_hand:
            key = request["key"]
            if request["operation"] == "create":
                if request["id"] not in self.made:
                    self.made[request["id"]] = f"{self.code}-{next(self.numbers)}"
                    self.write(self.made[request["id"]], request["fields"])
                key = self.made[request["id"]]
            elif request["operation"] == "delete":
                self.remove(key)
            elif key in self.records:
                self.write(key, request["fields"])
            self.owed.append((request, key))
        self.in_hand = []

    def ack(self):
        for request, key in self.owed:
            self.hub.ack(self.code, request, key=key)
        self.owed = []

    def crash(self):
        self.in_hand, self.owed = [], []

    def catch_up(self):
        """Gives whether there was anything to do."""
        was_busy = bool(self.outbox or self.owed)
        self.ack()
        self.read()
        was_busy |= bool(self.in_hand)
        self.apply()
        self.ack()
        while self.outbox:
            self.publish()
        return was_busy


def intervene(hub, dice, numbers):
    """A steward merges, splits or overrides."""
    if goldens := hub.goldens():
        golden, other = dice.choice(goldens), dice.choice(goldens)
        if golden != other:
            hub.decide("merge", [golden["golden_id"], other["golden_id"]])
        elif len(golden["links"]) > 1 and dice.random() < 0.7:
            hub.decide("split", golden["golden_id"], [tuple(dice.choice(golden["links"]).values())])
        else:
            hub.decide("override", golden["golden_id"], {"city": f"city {next(numbers)}"})


def loosely(record):
    return {name: record[name] and record[name].lower() for name in FIELDS}


def check_links(hub):
    goldens = hub.goldens()
    linked = [(link["publisher"], link["key"]) for golden in goldens for link in golden["links"]]
    assert len(linked) == len(set(linked))
    assert all(golden["links"] for golden in goldens)
    return goldens


@pytest.mark.parametrize("seed", range(int(os.environ.get("CONVERGENCE_SEEDS", "3"))))
def test_systems_converge_and_the_channels_fall_silent(configure, location, seed):
    dice, numbers = random.Random(seed), count(1)
    matching = 'match = "key"' if seed % 2 else 'rules = [{ exact = ["email"] }]'
    configure(DOMAIN.format(matching=matching, rule=dice.choice(["", 'rank = ["crm"]', 'survive = "frequent"'])))
    hub = Hub(location).open("erp", "crm", "shop")
    systems = {code: System(hub, code, dice, numbers) for code in ("erp", "crm", "shop")}
    weights = {"create": 2, "edit": 5, "delete": 1, "publish": 8, "read": 5, "apply": 5, "ack": 3, "crash": 1}
    for action in dice.choices(list(weights), list(weights.values()), k=120):
        getattr(dice.choice(list(systems.values())), action)()
        if action in ("publish", "ack"):
            check_links(hub)
        if dice.random() < 0.04:
            intervene(hub, dice, numbers)

    for _ in range(10):
        for case in hub.cases().values():
            hub.decide("create", [case["id"]])
        if not any([system.catch_up() for system in systems.values()]) and not hub.cases():  # noqa: C419 - all take a turn
            break
    else:
        pytest.fail("The channels do not fall silent.")

    expected = {code: {} for code in systems}
    for golden in check_links(hub):
        for link in golden["links"]:
            expected[link["publisher"]][link["key"]] = loosely(golden)
        deleters = Link.unscoped.filter(golden=golden["golden_id"], state="deleted").values_list("publisher", flat=True)
        assert {link["publisher"] for link in golden["links"]} | set(deleters) == set(systems)
    for code, system in systems.items():
        assert {key: loosely(record) for key, record in system.records.items()} == expected[code]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CONVERGENCE_SEEDS", "2"))))
def test_no_order_of_acks_merges_and_undos_makes_a_second_link(configure, location, seed):
    dice, numbers = random.Random(seed), count(1)
    matching = 'match = "key"' if seed % 2 else 'rules = [{ exact = ["email"] }]'
    configure(DOMAIN.format(matching=matching, rule="").replace("channel =", "multiple_links = false, channel ="))
    hub = Hub(location).open("erp", "crm", "shop")
    systems = [System(hub, code, dice, numbers) for code in ("erp", "crm", "shop")]
    weights = {"create": 3, "delete": 2, "publish": 8, "read": 5, "apply": 5, "ack": 3, "crash": 1}
    for action in dice.choices(list(weights), list(weights.values()), k=120):
        getattr(dice.choice(systems), action)()
        with suppress(WrongState):
            if dice.random() < 0.2:
                intervene(hub, dice, numbers)
            elif dice.random() < 0.1:
                hub.undo({"batch": dice.choice(Batch.objects.of(location).order_by("-pk")[:5]).pk})
        for golden in check_links(hub):
            assert len(golden["links"]) == len({link["publisher"] for link in golden["links"]})
        assert not Link.objects.of(location).filter(state="live", golden=None, cause=None).exists()


HIERARCHY = """
[domains.customer]
rules = [{ exact = ["email"] }]
fields = { name = {}, email = { kind = "email" }, parent = { kind = "reference", domain = "customer" } }
publishers = { erp = {}, crm = {}, mirror = { channel = true } }
"""


def change_hierarchy(hub, dice, keys, number):
    """One random batch. A key's letter is its publisher's, and its digit says what it describes."""
    publisher, goldens = dice.choice(["erp", "crm"]), hub.goldens()
    own = [key for key in keys if key[0] == publisher[0]]
    action = (
        dice.choice(["send"] * 4 + ["rekey", "delete", "merge", "split", "override", "lift"]) if goldens else "send"
    )
    if action == "send":
        parents = ["", *own, *(f"hub:{golden['golden_id']}" for golden in goldens)]
        rows = [{"key": key, "name": key, "email": f"desk{key[1]}@example.org"} for key in dice.sample(own, 3)]
        return hub.send(publisher, *(row | {"parent": dice.choice(parents)} for row in rows))
    golden, other = dice.choice(goldens), dice.choice(goldens)
    id, (publisher, key) = golden["golden_id"], dice.choice(golden["links"]).values()
    if action == "rekey" and key in keys:
        keys[keys.index(key)] = new_key = f"{key[:2]}-{number}"
        row = {"key": new_key, "name": key, "email": f"desk{key[1]}@example.org"}
        result = hub.send(publisher, {"key": key, "operation": "delete"}, row)
        assert result["golden"]["customer"]["created"] == 0
        return result
    if action == "merge" and golden != other:
        return hub.decide("merge", [id, other["golden_id"]])
    if action == "split" and len(golden["links"]) > 1:
        return hub.decide("split", id, [(publisher, key)])
    if action == "delete":
        return hub.delete(publisher, key)
    if action == "lift":
        return hub.decide("lift", id, ["parent"])
    return hub.decide("override", id, {"parent": other["golden_id"]})


@pytest.mark.parametrize("seed", range(int(os.environ.get("CONVERGENCE_SEEDS", "6"))))
def test_references_stay_a_hierarchy_of_living_records_and_reach_the_channel(configure, location, seed):
    configure(HIERARCHY)
    dice, hub = random.Random(seed), Hub(location).open("mirror")
    keys = [f"{letter}{digit}" for letter in "ec" for digit in range(5)]
    for number in range(25):
        before = {golden["golden_id"]: golden for golden in hub.goldens()}
        result = change_hierarchy(hub, dice, keys, number)
        parents = {golden["golden_id"]: golden["parent"] for golden in check_links(hub)}
        assert set(parents.values()) <= {None, *parents}
        TopologicalSorter({id: [parent] for id, parent in parents.items()}).prepare()  # Raises on a circle.
        if counts := result.get("golden", {}).get("customer"):
            assert counts["created"] == len(parents.keys() - before.keys())
            assert counts["merged"] + counts["ended"] == len(before.keys() - parents.keys())
        if result["status"] != "failed" and dice.random() < 0.2:
            hub.undo(result)
            assert {golden["golden_id"]: golden["parent"] for golden in hub.goldens()} == {
                id: golden["parent"] for id, golden in before.items()
            }

    mirrored = {}
    while requests := hub.read("mirror"):
        mirrored |= {request["golden_id"]: request["fields"]["parent"] for request in requests}
        for request in requests:
            hub.ack("mirror", request, key=request["golden_id"])
    assert mirrored == {golden["golden_id"]: golden["parent"] for golden in hub.goldens()}
