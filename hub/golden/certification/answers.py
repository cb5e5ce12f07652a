"""Stores stewards' answers about pairs of links, whether given as such or implied by a link, merge or split."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Exists, OuterRef, Q

from hub.golden.certification.domain_pass import Certification
from hub.golden.match_input import Said, select_answers
from hub.models import Answer, Batch, Link

WITNESSES = 3
"""When two golden records are kept apart, this many links of each get an answer, in case some are deleted later."""


def remember(work: Certification, said: Iterable[Said]) -> None:
    """An answer replaces an earlier one about the same pair."""
    if latest := {(min(one, other), max(one, other)): same for one, other, same in said if one != other}:
        ones, others = map(list, zip(*latest, strict=True))
        work.sql("store_answers", {"ones": ones, "others": others, "same": list(latest.values())})
        work.has_new_answers = True


def withdraw(work: Certification, ids: Sequence[int]) -> None:
    Answer.unscoped.filter(pk__in=ids).update(withdrawn_by=work.run.batch.pk)


def remember_decision(work: Certification) -> None:
    """Call this once a steward's decision has moved its links. It overrules what was said of them before."""
    if work.said:
        links = [id for one, other, _ in work.said for id in (one, other)]
        work.sql("withdraw_contradicted", {"links": links}, answers=select_answers(work.scope))
        remember(work, work.said)


def take_back(work: Certification, undone: int) -> None:
    """The undone batch's answers go, and those that it replaced return, unless their pair was answered since."""
    answers = work.scope.rows(Answer)
    # An answer that an earlier undo brought back is stored under that undo.
    given = answers.filter(batch=undone, one=OuterRef("one"), other=OuterRef("other"), same=OuterRef("same"))
    undos = Batch.objects.of(work.scope.location).filter(pk__gt=undone, undoes__isnull=False).values("pk")
    is_its_own = Q(batch=undone) | Q(Exists(given), batch__in=undos)
    if touched := list(answers.filter(Q(is_its_own, withdrawn_by=None) | Q(withdrawn_by=undone)).order_by("pk")):
        withdraw(work, [each.pk for each in touched if each.withdrawn_by is None])
        standing = set(answers.filter(withdrawn_by=None).values_list("one", "other"))
        replaced = [
            (each.one_id, each.other_id, each.same) for each in touched if each.withdrawn_by and each.batch != undone
        ]
        remember(work, [said for said in replaced if said[:2] not in standing])
        work.has_new_answers = True


def links_of(golden_ids: Iterable[int]) -> dict[int, list[int]]:
    """The live links of each, oldest first."""
    links = defaultdict(list)
    live = Link.unscoped.filter(golden__in=list(golden_ids), state=Link.State.LIVE).order_by("pk")
    for golden_id, id in live.values_list("golden", "pk"):
        links[golden_id].append(id)
    return links


def alike(ones: Sequence[int], others: Sequence[int]) -> list[Said]:
    """The answer that says that two sets of links describe one thing."""
    return [(one, other, True) for one in ones[:1] for other in others[:1]]


def unlike(ones: Sequence[int], others: Sequence[int]) -> list[Said]:
    """The answers that say that two sets of links describe different things."""
    return [(one, other, False) for one in ones[:WITNESSES] for other in others[:WITNESSES]]
