import pytest

from tests.hub.golden.firms import ACME, FIRMS
from tests.portal.api.helpers import refusal

A, B = ({"publisher": "erp", "key": key} for key in "AB")


@pytest.fixture
def firms(api, configure):
    """B waits, with A as its candidate."""
    configure(FIRMS)
    api.publish("firm", {"key": "A", **ACME}, publisher="erp")
    api.publish("firm", {"key": "B", **ACME, "street": "3 Dock Road"}, publisher="erp")
    return api


def test_a_question_can_be_sent_back_whole_and_is_not_asked_again(firms):
    (question,) = firms.results("training/firm", limit=5)
    assert (question["a"]["fields"], question["b"]["key"]) == (ACME, "B")
    report = firms.finish(firms.post("training/firm", json={"answers": [question | {"same": True}]}))
    assert (report["golden"]["firm"]["linked"], firms.results("training/firm")) == (1, [])
    assert firms.read("training/firm/precision")["answers"] == {"same": 1, "different": 0, "cannot_tell": 0}


@pytest.mark.parametrize(
    ("answers", "refused"),
    [
        ([{"a": A, "b": A, "same": True}], (400, "same_record")),
        ([{"a": A, "b": B | {"key": "C"}, "same": True}], (404, "unknown_record")),
        ([{"a": A, "b": B, "same": True}, {"a": B, "b": A, "same": False}], (400, "conflicting_answers")),
    ],
)
def test_an_answer_that_cannot_hold_is_refused(firms, answers, refused):
    assert refusal(firms.post("training/firm", json={"answers": answers})) == refused


def test_match_gives_each_record_its_candidates(firms):
    (golden,) = firms.results("records/firm")
    known, unknown, empty = firms.post("match/firm", json={"records": [ACME, {"name": "Zenith"}, {}]}).json()["results"]
    (best,) = known["candidates"]
    assert (best["golden_id"], best["sure"], "name" in best["weights"]) == (golden["golden_id"], True, True)
    assert unknown == empty == {"candidates": []}
    assert refusal(firms.post("match/firm", json={"records": [{"nmae": "Acme"}]})) == (400, "unknown_field")


def test_duplicates_come_a_page_at_a_time_also_while_they_are_settled(api, configure):
    configure(FIRMS + '[[domains.firm.rules]]\nexact = ["phone"]')
    api.publish("firm", *({"key": str(number), "name": f"Firm {number // 2}"} for number in range(6)), publisher="erp")
    configure('[[domains.firm.rules]]\nexact = ["name"]')
    page = api.read("duplicates/firm", limit=1)
    for decision in ("merge", "dismiss"):
        api.finish(api.post(f"duplicates/firm/{decision}", json={"pairs": [page["results"][0]["golden_ids"]]}))
        page = api.read(page["next"])
    assert (page["count"], page["next"]) == (1, None)
    assert api.finish(api.post("rematch/firm", json={}))["golden"]["firm"]["merged"] == 1


def test_a_large_domain_is_searched_in_parts(api, configure, monkeypatch):
    monkeypatch.setattr("hub.golden.stewardship.duplicates.LINKS_A_PART", 2)
    configure(FIRMS + '[[domains.firm.rules]]\nexact = ["phone"]')
    for name in ("Older", "Newer"):
        api.publish("firm", *({"key": name + key, "name": name} for key in "AB"), publisher="erp")
    configure('[[domains.firm.rules]]\nexact = ["name"]')
    found = [[pair["fields"][0]["name"] for pair in api.results("duplicates/firm", part=part)] for part in (1, 2)]
    assert found == [["Newer"], ["Older"]]
    assert refusal(api.get("duplicates/firm?part=3")) == (404, "unknown_part")
