"""The tutorial: NetSuite and then Salesforce load their customers."""

import csv

from tests.hub.golden.hub import Hub
from tests.paths import ROOT

EXAMPLE = ROOT / "examples" / "customers"


def test_two_initial_loads_end_with_both_systems_in_step(assay, location):
    def run(*arguments, status=0):
        result = assay(*arguments, "--location", location, cwd=EXAMPLE)
        assert result.returncode == status, result.stderr
        return result

    hub = Hub(location)
    run("configure", "customers.toml")

    run("initial-load", "start", "customer", "netsuite")
    assert "netsuite" in run("initial-load", "start", "customer", "salesforce", status=1).stderr
    run("upload", "netsuite.csv", "--entity", "customer", "--publisher", "netsuite")
    run("initial-load", "finish", "customer", "netsuite")
    assert (hub.groups(), hub.read("netsuite")) == ([["NS-1"], ["NS-2"], ["NS-3"], ["NS-4"]], [])

    run("initial-load", "start", "customer", "salesforce")
    run("upload", "salesforce.csv", "--entity", "customer", "--publisher", "salesforce")
    assert hub.groups() == [["NS-1", "SF-A"], ["NS-2", "SF-B"], ["NS-3", "SF-C"], ["NS-4"], ["SF-D"]]
    assert hub.news("netsuite") == [
        ("update", "NS-1", {"phone": "+3225550100"}),
        ("create", None, {"name": "Elm Street Cycles", "email": "ride@elm.example", "postcode": "3000"}),
    ]

    before = {golden["golden_id"]: golden for golden in hub.goldens()}
    update, create = hub.read("netsuite")
    hub.ack("netsuite", update)
    hub.ack("netsuite", create, key="NS-5")
    run("upload", "netsuite-after.csv", "--entity", "customer", "--publisher", "netsuite")
    links = [{"publisher": "netsuite", "key": "NS-5"}, {"publisher": "salesforce", "key": "SF-D"}]
    before[create["golden_id"]] |= {"terms": "30 days", "links": links}
    assert (hub.goldens(), hub.read("netsuite")) == (list(before.values()), [])

    hub.put("salesforce", "SF-E", name="Fir Tree Toys")
    assert "channel: 4" in run("initial-load", "finish", "customer", "salesforce").stdout
    assert hub.news("salesforce") == [
        ("update", "SF-A", {"terms": "30 days"}),
        ("update", "SF-C", {"terms": "60 days"}),
        ("create", None, {"name": "Dune Hotels", "email": "desk@dune.example", "postcode": "8400", "terms": "30 days"}),
        ("update", "SF-D", {"terms": "30 days"}),
    ]
    rows = list(csv.reader(run("export", "customer", "--links").stdout.lstrip("\ufeff").splitlines()))
    assert (rows[0], len(rows)) == (["golden_id", "publisher", "key"], 11)
