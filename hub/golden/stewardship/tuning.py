"""Tuning a domain's matching: the pairs that a steward is asked about, and what the steward answers or asks for."""

from collections.abc import Mapping, Sequence
from typing import Any

from hub.errors import NotFound, Refused, WrongState
from hub.golden.match_input import answers_in_force, probe_of
from hub.golden.matching.reasons import describe
from hub.golden.reading.find import GoldenId, every_field, get_living
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_ids, shown_values
from hub.golden.tasks import submit_decision
from hub.models import Batch, Link, Location
from hub.records.search import as_stored

Named = tuple[str, str]
"""A publisher and its key."""
Question = dict[str, Any]
"""The links `one` and `other`, with the matcher's reason."""


def matched_scope(location: Location, domain: str) -> Scope:
    scope = Scope.of(location, domain)
    if scope.domain.match == "key":
        message = f'Matching is switched off for {domain}. Remove match = "key" from its configuration first.'
        raise WrongState("matching_off", message)
    return scope


def choose_questions(location: Location, domain: str, limit: int) -> list[Question]:
    """The unanswered pairs whose answer would teach most."""
    return probe_of(matched_scope(location, domain)).questions(limit).to_dicts()


def still_to_ask(location: Location, domain: str, questions: list[Question]) -> list[Question]:
    """The questions that have not been answered meanwhile, and whose two records still exist."""
    scope = matched_scope(location, domain)
    live = _links_of(scope, questions)
    answered = {frozenset((each.one, each.other)) for each in answers_in_force(scope)}
    return [
        each for each in questions if (pair := {each["one"], each["other"]}) <= live.keys() and pair not in answered
    ]


def questions_json(location: Location, domain: str, questions: list[Question]) -> list[dict[str, Any]]:
    scope = Scope.of(location, domain)
    links = _links_of(scope, questions).values()
    shown = shown_ids(link.golden_id for link in links)
    records = {
        link.pk: {
            "publisher": link.publisher,
            "key": link.key,
            "golden_id": link.golden_id and shown[link.golden_id],
            "fields": every_field(scope, values),
        }
        for link, values in zip(links, shown_values(scope, [link.values for link in links]), strict=True)
    }
    return [
        {"a": records[each["one"]], "b": records[each["other"]], **likeness(each)}
        for each in questions
        if each["one"] in records and each["other"] in records
    ]


def _links_of(scope: Scope, questions: list[Question]) -> dict[int, Link]:
    ids = [each[end] for each in questions for end in ("one", "other")]
    return dict(scope.rows(Link).filter(state=Link.State.LIVE).in_bulk(ids))


def likeness(pair: Mapping[str, Any]) -> dict[str, Any]:
    """The probability, weights and reason of a pair that the matcher has judged. A rule gives no weights."""
    reason = {name: value for name, value in pair.items() if value is not None}
    weights = {field: weight for field, weight in reason.get("weights", {}).items() if weight is not None}
    return {"probability": pair["probability"], "weights": weights, "why": describe(reason)}


def count_answers(location: Location, domain: str) -> dict[str, int]:
    """The number of answers of each kind, including those that a steward's link, merge or split gave."""
    said = [each.same for each in answers_in_force(Scope.of(location, domain))]
    return {"same": said.count(True), "different": said.count(False), "cannot_tell": said.count(None)}


def expected_precision(location: Location, domain: str) -> dict[str, Any]:
    scope = matched_scope(location, domain)
    return {
        "link_from": scope.domain.link_from,
        "review_from": scope.domain.review_from,
        "answers": count_answers(location, domain),
        "thresholds": probe_of(scope).expected_precision().to_dicts(),
    }


def answer(
    location: Location,
    domain: str,
    answers: Sequence[tuple[Named, Named, bool | None]],
    *,
    actor: str,
    preview: bool = False,
) -> Batch:
    """Each says whether two records are the same, or with None that the steward cannot tell."""
    scope = matched_scope(location, domain)
    ids = _link_ids(scope, {named for one, other, _ in answers for named in (one, other)})
    said: dict[tuple[int, ...], bool | None] = {}
    for one, other, same in answers:
        if ids[one] == ids[other]:
            raise Refused("same_record", f"An answer is about two records, but names '{one[1]}' of {one[0]} twice.")
        if said.setdefault(tuple(sorted((ids[one], ids[other]))), same) != same:
            message = f"'{one[1]}' of {one[0]} and '{other[1]}' of {other[0]} have two different answers. Send one."
            raise Refused("conflicting_answers", message)
    listed = [[*pair, same] for pair, same in said.items()]
    return submit_decision(scope, "answer", f"Answers about {_pairs(len(said))}", actor, preview, said=listed)


def _link_ids(scope: Scope, wanted: set[Named]) -> dict[Named, int]:
    live = scope.rows(Link).filter(state=Link.State.LIVE, key__in=[as_stored(key) for _, key in wanted])
    found = {(publisher, key): id for publisher, key, id in live.values_list("publisher", "key", "pk")}
    for publisher, key in sorted(wanted):
        if (publisher, as_stored(key)) not in found:
            raise NotFound("unknown_record", f"'{publisher}' has no {scope.name} '{key}'.")
    return {(publisher, key): found[publisher, as_stored(key)] for publisher, key in wanted}


def merge_pairs(
    location: Location, domain: str, pairs: Sequence[Sequence[GoldenId]], *, actor: str, preview: bool = False
) -> Batch:
    """Merge each pair of golden records into the older of the two. A pair that cannot be merged gets a warning."""
    return _decide_pairs(Scope.of(location, domain), "merge_pairs", "Merge", pairs, actor, preview)


def dismiss(
    location: Location, domain: str, pairs: Sequence[Sequence[GoldenId]], *, actor: str, preview: bool = False
) -> Batch:
    """Record that each pair of golden records is two things. It is not listed again, and no rematch merges it."""
    return _decide_pairs(Scope.of(location, domain), "dismiss", "Dismissal", pairs, actor, preview)


def _decide_pairs(
    scope: Scope, action: str, noun: str, pairs: Sequence[Sequence[GoldenId]], actor: str, preview: bool
) -> Batch:
    if not pairs:
        raise Refused("nothing_chosen", "Choose at least one pair of golden records.")
    living = {id: get_living(scope, id).pk for id in dict.fromkeys(id for pair in pairs for id in pair)}
    ids = [[living[id] for id in pair] for pair in pairs]
    return submit_decision(scope, action, f"{noun} of {_pairs(len(ids))} of duplicates", actor, preview, pairs=ids)


def rematch(location: Location, domain: str, *, actor: str, preview: bool = False) -> Batch:
    """Links what waits and merges what is now sure. It never splits, and keeps every steward's decision."""
    scope = matched_scope(location, domain)
    return submit_decision(scope, "rematch", f"Rematch of {scope.entity.plural}", actor, preview)


def _pairs(count: int) -> str:
    return "1 pair" if count == 1 else f"{count:,} pairs"
