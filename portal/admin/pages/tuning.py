"""Matching: training by pairs, duplicates among golden records, the threshold, and matching again."""

import json

from django.http import HttpResponse

from hub.errors import Refused
from hub.golden.stewardship import tuning
from hub.golden.stewardship.duplicates import find_duplicates
from hub.models import Batch
from hub.upkeep.configure import set_link_from
from portal.access.accounts import audit
from portal.admin.pages.batches import PATIENCE_SECONDS, carry_on, show
from portal.admin.paging import number
from portal.admin.site import Visit, page
from portal.admin.wording import counted
from portal.api.waiting import wait_for
from portal.models import Role

ROUND = 10
"""How many questions are chosen at once. The next ones are chosen with what their answers taught."""
DUPLICATES_A_PAGE = 50
ANSWERS = {"same": True, "different": False, "unsure": None}


@page("matching/", get=Role.VIEWER, limits_itself=True)
def matching(visit: Visit) -> HttpResponse:
    matched = [name for name in visit.domains if visit.configuration.domains[name].match != "key"]
    return visit.redirect("training", matched[0]) if matched else visit.redirect("home")


@page("matching/<slug:domain>/", get=Role.VIEWER, post=Role.STEWARD)
def training(visit: Visit, domain: str) -> HttpResponse:
    entity = visit.entity(domain, domain=True)
    # The session has ids and weights, and no value: an erased record must not stay behind there.
    round_name = f"training {visit.location.pk} {domain}"
    if visit.posted is not None:
        return _answer(visit, domain, round_name)
    asked = tuning.still_to_ask(visit.location, domain, visit.request.session.get(round_name, []))
    visit.request.session[round_name] = asked = asked or tuning.choose_questions(visit.location, domain, ROUND)
    return visit.render(
        "matching/training",
        "Matching",
        entity=entity,
        question=next(iter(tuning.questions_json(visit.location, domain, asked[:1])), None),
        answers=tuning.count_answers(visit.location, domain),
    )


def _answer(visit: Visit, domain: str, round_name: str) -> HttpResponse:
    one, other = ((visit.posted.get(f"{end}_publisher", ""), visit.posted.get(f"{end}_key", "")) for end in "ab")
    if (said := visit.posted.get("answer")) not in ANSWERS:
        raise Refused("nothing_chosen", "Choose Same, Different or Cannot tell.")
    batch = tuning.answer(visit.location, domain, [(one, other, ANSWERS[said])], actor=visit.actor)
    visit.request.session[round_name] = visit.request.session.get(round_name, [])[1:]
    if wait_for(batch, PATIENCE_SECONDS).status == Batch.Status.FAILED:
        return visit.redirect("batch", batch.pk)
    waits = "" if batch.status in Batch.APPLIED else f", which is {batch.status}"
    visit.say(f"Your answer about '{one[1]}' and '{other[1]}' is batch {batch.pk}{waits}.", batch=batch.pk)
    return visit.redirect("training", domain)


@page("matching/<slug:domain>/duplicates/", get=Role.VIEWER, post=Role.STEWARD)
def duplicates(visit: Visit, domain: str) -> HttpResponse:
    entity, part = visit.entity(domain, domain=True), max(number(visit.query("part") or "1"), 1)
    if visit.posted is not None:
        return _settle(visit, domain, visit.url("duplicates", domain, part=visit.query("part")))
    found = find_duplicates(visit.location, domain, DUPLICATES_A_PAGE, _after(visit.query("after")), part)
    following = found.next and visit.url("duplicates", domain, part=part, after="_".join(map(str, found.next)))
    return visit.render(
        "matching/duplicates",
        "Matching",
        entity=entity,
        found=found,
        rows=[(json.dumps(pair["golden_ids"]), pair, _sides(pair)) for pair in found.results],
        page={"next": following, "nothing": not found.results},
        part=part,
        parts=range(1, found.parts + 1),
    )


def _sides(pair: dict[str, list[object]]) -> list[tuple[object, ...]]:
    return list(zip(pair["golden_ids"], pair["fields"], pair["fields"][::-1], strict=True))


def _after(text: str) -> list[float] | None:
    try:
        return [float(each) for each in text.split("_")]
    except ValueError:
        return None


def _settle(visit: Visit, domain: str, back: str) -> HttpResponse:
    """A row's button carries its pair. The buttons below the list carry none, and mean the ticked pairs."""
    is_merge = "merge" in visit.posted
    single = visit.posted.get("merge") or visit.posted.get("dismiss")
    chosen = [single] if single else visit.posted.getlist("pair")
    try:
        pairs = [(str(one), str(other)) for one, other in map(json.loads, chosen)]
    except (ValueError, TypeError):
        raise Refused("nothing_chosen", "Tick the pairs first.") from None
    decision, done = (tuning.merge_pairs, "Merged") if is_merge else (tuning.dismiss, "Dismissed")
    batch = decision(visit.location, domain, pairs, actor=visit.actor)
    return carry_on(visit, batch, f"{done} {counted(len(pairs), 'pair')}.", back)


@page("matching/<slug:domain>/threshold/", get=Role.VIEWER, post=Role.ADMIN)
def threshold(visit: Visit, domain: str) -> HttpResponse:
    entity = visit.entity(domain, domain=True)
    if visit.posted is None:
        expected = tuning.expected_precision(visit.location, domain)
        return visit.render("matching/threshold", "Matching", entity=entity, expected=expected)
    visit.rights.require_unlimited()
    try:
        link_from = float(visit.posted.get("link_from", ""))
    except ValueError:
        raise Refused("nothing_chosen", "Choose one of the thresholds.") from None
    set_link_from(visit.location, domain, link_from, visit.actor)
    audit(visit.location.tenant, visit.actor, f"Set link_from of {domain} in {visit.location} to {link_from}")
    visit.say(f"New records are now linked from {link_from:.0%}. A rematch applies that to the stored ones.")
    return visit.redirect("threshold", domain)


@page("matching/<slug:domain>/rematch/", post=Role.STEWARD)
def rematch(visit: Visit, domain: str) -> HttpResponse:
    """Previews a rematch, which is then approved like any other preview."""
    return show(visit, tuning.rematch(visit.location, domain, actor=visit.actor, preview=True))
