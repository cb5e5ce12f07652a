"""Answers, duplicates and rematch: what each binds, and what an undo gives back."""

import random
from importlib import import_module
from itertools import combinations

import pytest

from hub.db.statements import execute
from hub.errors import Refused
from hub.golden.candidates import find_candidates
from hub.golden.stewardship import tuning
from hub.golden.stewardship.explain import explain
from hub.models import Answer, Batch
from hub.upkeep.erase import erase_record
from tests.hub.golden.firms import ACME, BY_NAME, FIRMS, put
from tests.hub.golden.hub import CUSTOMERS, Hub, codes
from tests.hub.mastering.estate import Estate

WITH_PARENTS = CUSTOMERS.replace("founded =", 'parent = { kind = "reference", domain = "customer" }\nfounded =')


def answered(hub):
    return {name: count for name, count in tuning.count_answers(*hub.at).items() if count}


@pytest.fixture
def firms(location, configure):
    """Matched by the model. B waits, with A as its candidate."""
    configure(FIRMS)
    hub = Hub(location, "firm")
    hub.put("erp", "A", **ACME)
    hub.put("erp", "B", **ACME | {"street": "3 Dock Road"})
    assert hub.causes() == {"B": "uncertain_match"}
    return hub


def test_the_same_are_merged_at_once_into_the_older_and_an_undo_forgets_it(hub):
    put(hub, "A")
    put(hub, "B")
    older, newer = hub.id("A"), hub.id("B")
    report = hub.answer(("B", "A", True))
    assert (hub.groups(), hub.id("B"), report["golden"]["customer"]["merged"]) == ([["A", "B"]], older, 1)
    undone = hub.undo(report)
    assert (hub.id("A"), hub.id("B"), answered(hub)) == (older, newer, {})
    hub.undo(undone)
    assert (hub.groups(), answered(hub)) == ([["A", "B"]], {"same": 1})


def test_the_different_are_parted_and_the_larger_side_keeps_the_id(hub):
    put(hub, "A", "B", "C", email="info@x.example")
    golden_id = hub.id("A")
    hub.answer(("A", "B", False), ("B", "C", True))
    assert (hub.groups(), hub.id("B")) == ([["A"], ["B", "C"]], golden_id)
    hub.tune("rematch")
    assert (hub.groups(), hub.duplicates()) == ([["A"], ["B", "C"]], [])


def test_an_answer_outlives_a_delete_of_its_record(hub):
    put(hub, "A", "B", email="info@x.example")
    hub.answer(("A", "B", False))
    hub.delete("erp", "B")
    put(hub, "B", email="info@x.example")
    hub.tune("rematch")
    assert hub.groups() == [["A"], ["B"]]


def test_a_later_answer_overrules_and_its_undo_brings_the_earlier_back(hub):
    put(hub, "A", "B", "C")
    hub.answer(("A", "B", True))
    hub.answer(("B", "C", True))
    report = hub.answer(("A", "C", False))
    assert (hub.groups(), "answer_overruled" in codes(report)) == ([["A"], ["B", "C"]], True)
    hub.undo(report)
    assert (hub.groups(), answered(hub)) == ([["A", "B", "C"]], {"same": 2})


def test_cannot_tell_moves_nothing_and_releases_nothing(firms):
    assert len(tuning.choose_questions(*firms.at, 5)) == 1
    firms.answer(("A", "B", None))
    assert (tuning.choose_questions(*firms.at, 5), firms.causes()) == ([], {"B": "uncertain_match"})
    firms.answer(("A", "B", False))
    firms.answer(("A", "B", None))
    assert answered(firms) == {"different": 1}


@pytest.mark.parametrize(("same", "groups"), [(True, [["A", "B"]]), (False, [["A"], ["B"]])])
def test_an_answer_settles_a_record_that_waits(firms, same, groups):
    report = firms.answer(("A", "B", same))
    assert (firms.groups(), firms.causes()) == (groups, {})
    firms.undo(report)
    assert (firms.groups(), firms.causes()) == ([["A"]], {"B": "uncertain_match"})


def test_a_stewards_link_and_create_are_answers(firms):
    linked = firms.decide("link", firms.cases()["B"]["id"], firms.id("A"))
    assert answered(firms) == {"same": 1}
    firms.undo(linked)
    firms.decide("create", [firms.cases()["B"]["id"]])
    assert (answered(firms), firms.duplicates()) == ({"different": 1}, [])


def test_a_merge_overrules_a_split_and_a_split_a_merge(hub):
    put(hub, "A", "B", "C", email="info@x.example")
    hub.decide("split", hub.id("A"), [("erp", "C")])
    assert answered(hub) == {"different": 2}
    hub.decide("merge", [hub.id("A"), hub.id("C")])
    assert answered(hub) == {"same": 1}
    hub.decide("split", hub.id("A"), [("erp", "C")])
    hub.tune("rematch")
    assert (answered(hub), hub.groups()) == ({"different": 2}, [["A", "B"], ["C"]])


def test_decisions_from_before_there_were_answers_become_answers(hub):
    put(hub, "A", "B", "C", email="info@x.example")
    put(hub, "D", "E", name="Zenith")
    hub.decide("split", hub.id("A"), [("erp", "A")])
    hub.decide("split", hub.id("B"), [("erp", "B")])
    hub.decide("merge", [hub.id("D"), hub.id("E")])
    answers = Answer.objects.of(hub.location)
    recorded = set(answers.values_list("one", "other", "same"))
    answers.delete()
    migration = import_module("hub.migrations.0008_answers").FROM_DECISIONS
    execute(migration.replace("WHERE reason ?", f"WHERE link.location_id = {hub.location.pk} AND reason ?"))
    assert set(answers.values_list("one", "other", "same")) == recorded


def test_an_answer_gives_no_publisher_a_second_link(location, configure):
    configure(CUSTOMERS.replace("crm = { channel = true }", "crm = { multiple_links = false }"))
    hub = Hub(location)
    put(hub, "E1", email="info@x.example")
    put(hub, "C1", email="info@x.example", publisher="crm")
    put(hub, "C2", publisher="crm")
    assert "multiple_links" in codes(hub.answer(("C1", "C2", True)))
    assert hub.groups() == [["C1", "E1"], ["C2"]]
    hub.answer(("E1", "C2", True))
    assert hub.groups() == [["C1"], ["C2", "E1"]]


@pytest.mark.parametrize("seed", range(3))
def test_true_answers_hold_in_any_order_and_undo_restores_the_links(hub, seed):
    chance, keys = random.Random(seed), list("ABCDEFGH")
    truth = {key: chance.randrange(3) for key in keys}
    hub.send("erp", *({"key": key, "name": key, "email": f"{chance.randrange(3)}@x.example"} for key in keys))
    pairs, states, said = chance.sample(list(combinations(keys, 2)), 12), [], []
    for start in range(0, len(pairs), 4):
        answers = [(one, other, truth[one] == truth[other]) for one, other in pairs[start : start + 4]]
        states.append((hub.export(links=True), hub.answer(*answers)))
        said += answers
        home = {link["key"]: link["golden_id"] for link in hub.export(links=True)}
        assert [(one, other, home[one] == home[other]) for one, other, _ in said] == said
    for before, report in reversed(states):
        hub.undo(report)
        assert hub.export(links=True) == before


def test_a_rematch_merges_by_a_new_rule_with_preview_and_undo(hub, configure):
    for key in "ABC":
        put(hub, key)
    hub.send("erp", *({"key": key, "name": key, "email": "z@x.example"} for key in "YZ"))
    configure(BY_NAME)
    before, ids = hub.export(links=True), [hub.id(key) for key in "ABC"]
    assert len(hub.duplicates()) == 3
    assert hub.tune("rematch", preview=True)["golden"]["customer"]["merged"] == 2
    assert hub.export(links=True) == before
    report = hub.tune("rematch")
    assert (hub.groups(), hub.duplicates()) == ([["A", "B", "C"], ["Y", "Z"]], [])
    assert {hub.goldens(golden_id=id)[0]["golden_id"] for id in ids} == {ids[0]}
    assert "Rule 1 matched on name" in explain(*hub.at, ids[0])["links"][1]["why"]
    hub.undo(report)
    assert (hub.export(links=True), len(hub.duplicates())) == (before, 3)


def test_the_undo_of_a_rematch_keeps_an_answer_that_came_after_it(hub, configure):
    for key in "ABC":
        put(hub, key)
    configure(BY_NAME)
    report = hub.tune("rematch")
    hub.answer(("A", "B", True))
    assert "undo_conflict" in codes(hub.undo(report))
    assert hub.groups() == [["A", "B"], ["C"]]


def test_a_new_threshold_waits_for_a_rematch_whose_undo_lets_the_record_wait_again(location, configure):
    configure(FIRMS + "[domains.firm]\nlink_from = 1\n")
    hub = Hub(location, "firm")
    hub.put("erp", "A", **ACME)
    hub.put("erp", "B", **ACME | {"name": "Acme Tools Ltd", "phone": None})
    configure("[domains.firm]\nlink_from = 0.3\n")
    cases = hub.cases()
    assert list(cases) == ["B"]
    report = hub.tune("rematch")
    assert hub.groups() == [["A", "B"]]
    hub.undo(report)
    assert hub.cases() == cases


def test_a_rematch_loses_no_override_and_merges_no_parent_with_its_child(hub, configure):
    configure(WITH_PARENTS)
    put(hub, "A", "B")
    put(hub, "P", name="Zenith")
    hub.put("erp", "Q", name="Zenith", parent="P")
    for key, city in (("A", "Ghent"), ("B", "Mons")):
        hub.decide("override", hub.id(key), {"city": city})
    configure('[[domains.customer.rules]]\nexact = ["name"]')
    assert hub.tune("rematch")["status"] == "done"
    assert len(hub.groups()) == 4


def test_duplicates_are_merged_and_dismissed_in_bulk(hub, configure):
    for key in "ABCD":
        put(hub, key)
    configure(BY_NAME)
    a, b, c, d = map(hub.id, "ABCD")
    dismissed = hub.tune("dismiss", [[a, d]])
    assert len(hub.duplicates()) == 5
    report = hub.tune("merge_pairs", [[c, b], [a, b], [c, d]])
    assert (codes(report), hub.groups(), hub.id("C")) == (["kept_apart"], [["A", "B", "C"], ["D"]], a)
    assert hub.duplicates() == []
    hub.undo(dismissed)
    assert hub.duplicates() == [[a, d]]


def test_mastered_records_are_tuned_by_their_keys_and_their_meters_follow(location, configure):
    estate = Estate(location)
    sites = estate.sites
    sites.send("", *({"key": key, "name": key, "street": "1 Dock Road"} for key in ("S1", "S2")))
    estate.meters.put("", "M1", site="S2", energy_type="gas")
    configure('[domains.site]\nrules = [{ exact = ["street"] }]')
    assert sites.duplicates() == [["S1", "S2"]]
    (found,) = find_candidates(location, "site", [{"street": "1 dock road"}])
    assert {each["golden_id"] for each in found} == {"S1", "S2"}
    sites.tune("rematch")
    assert estate.site_of() == {"M1": "S1"}
    sites.answer(("S1", "S2", False))
    assert (estate.site_of(), estate.links()) == ({"M1": "S2"}, {"S1": ["hub:S1"], "S2": ["hub:S2"]})


def test_candidates_are_cleaned_and_resolved_as_a_load_would_and_nothing_is_stored(hub, configure):
    configure(WITH_PARENTS)
    configure('[[domains.customer.rules]]\nexact = ["parent", "phone"]')
    put(hub, "P")
    hub.put("erp", "A", name="Acme", phone="+32 3 555 01 01", parent="P")
    batches = Batch.objects.of(hub.location).count()
    asked = [{"phone": "03/555.01.01", "parent": parent} for parent in ("P", "nobody")]
    found = find_candidates(*hub.at, asked, "erp")
    assert [[(each["golden_id"], each["sure"]) for each in some] for some in found] == [[(hub.id("A"), True)], []]
    assert Batch.objects.of(hub.location).count() == batches


def test_a_load_that_leaves_many_likely_duplicates_says_what_to_do(location, configure):
    configure(FIRMS + "[domains.firm]\nlink_from = 1\n")
    names = ["".join(random.Random(number).choices("abcdefghijklmnop", k=9)) for number in range(30)]
    records = [
        {"key": f"{number}{suffix}", "name": f"{name} {suffix}", "street": f"{number} Dock Road"}
        for number, name in enumerate(names)
        for suffix in ("Tools", "Tools Group")
    ]
    first = Hub(location, "firm").send("erp", *records)["messages"][0]
    assert (first["code"], "assay rematch firm" in first["message"]) == ("likely_duplicates", True)


def test_erasing_a_record_erases_its_answers(hub):
    put(hub, "A", "B")
    hub.answer(("A", "B", False))
    erase_record(hub.location, "customer", "A", "erp")
    assert not Answer.objects.of(hub.location).exists()


def test_a_domain_that_matches_by_key_has_nothing_to_tune(location, configure):
    configure(FIRMS + '[domains.firm]\nmatch = "key"\n')
    with pytest.raises(Refused, match="switched off"):
        tuning.rematch(location, "firm", actor="test")
