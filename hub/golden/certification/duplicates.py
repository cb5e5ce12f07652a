"""Merges golden records in bulk: the pairs that a steward picked, or in a rematch those that are now sure."""

import json
from collections.abc import Sequence

import numpy as np

from hub.golden.certification import answers
from hub.golden.certification.decisions import by_steward, merge_groups
from hub.golden.certification.domain_pass import Certification
from hub.golden.certification.groups import Groups, Marks
from hub.golden.channels.requests import listed
from hub.golden.match_input import answers_in_force, probe_of
from hub.golden.scope import Scope
from hub.golden.shown_ids import shown_id
from hub.golden.stewardship.quarantine import DOUBTS
from hub.golden.stewardship.tuning import matched_scope
from hub.models import GoldenRecord, Link

Pairs = Sequence[Sequence[int]]


def merge_pairs(work: Certification, pairs: Pairs) -> None:
    """Pairs may overlap. Each group goes into its oldest record."""
    goldens, pairs = _living(work, pairs)
    groups, links = _groups(work.scope, goldens, with_overrides=False), answers.links_of(goldens)
    for one, other in pairs:
        if groups.join(one, other):
            work.said += answers.alike(links[one], links[other])
        elif groups.clash(one, other):
            _stay(work, one, other, "multiple_links", "Both have a record of a publisher whose multiple_links is false")
        else:
            cause = "That would join a parent and its child, or two records that a steward has kept apart"
            _stay(work, one, other, "kept_apart", cause)
    work.hierarchy.is_stewards_change = True
    merge_groups(work, [[goldens[id] for id in ids] for ids in groups.listed()], by_steward(work, "merge"))


def dismiss(work: Certification, pairs: Pairs) -> None:
    goldens, pairs = _living(work, pairs)
    links = answers.links_of(goldens)
    work.said += [said for one, other in pairs for said in answers.unlike(links[one], links[other])]


def rematch(work: Certification) -> None:
    matched_scope(work.scope.location, work.scope.name)
    work.learn(whole=True)
    _merge_sure(work, is_first=True)


def _merge_sure(work: Certification, is_first: bool = False) -> None:
    """A merge can settle a record that waits, and a new link can make another merge sure. So they take turns."""
    work.run.progress(f"comparing {work.scope.entity.plural}")
    sure = probe_of(work.scope).merges()
    goldens = GoldenRecord.unscoped.filter(ended=False).in_bulk([id for ids in sure for id in ids])
    groups = _groups(work.scope, goldens, with_overrides=True)
    for ids in sure:
        groups.join_each(sorted(goldens.keys() & ids))
    merges = [[goldens[id] for id in ids] for ids in groups.listed() if len(ids) > 1]
    if merges:
        _explain(work, groups, [golden.pk for group in merges for golden in group[1:]])
        merge_groups(work, merges, None)
    if merges or is_first:
        waiting = work.scope.rows(Link).filter(state=Link.State.LIVE, golden=None, cause__in=DOUBTS)
        work.mark_due(listed(waiting.values_list("pk", flat=True)))
        if work.has_work():
            work.next_step = lambda: _merge_sure(work)


def _explain(work: Certification, groups: Groups, losers: list[int]) -> None:
    """Store why each golden record is merged away, on its link that is most like the rest of the group."""
    home = {id: golden_id for golden_id, ids in answers.links_of(losers).items() for id in ids}
    members, left, reasons = {id for ids in groups.listed() for id in ids}, set(losers), {}
    for pair in probe_of(work.scope).duplicates(np.array(list(home))).drop("held").iter_rows(named=True):
        goldens, ends = (pair.pop("golden_id"), pair.pop("other_golden_id")), (pair.pop("one"), pair.pop("other"))
        if members.issuperset(goldens) and groups.together(*goldens):
            for own, far in (ends, ends[::-1]):
                if home.get(own) in left:
                    left.remove(home[own])
                    reasons[own] = {"with": far, **pair}
    work.sql("explain_rematch", {"losers": losers, "reasons": json.dumps(reasons)})


def _groups(scope: Scope, goldens: dict[int, GoldenRecord], with_overrides: bool) -> Groups:
    """A group for each golden record, marked with all that forbids a merge.

    `with_overrides` keeps records with different overrides of one field apart, since a merge would lose one.
    """
    marks: dict[int, Marks] = {
        id: {("override", name): text for name, text in (golden.overrides or {}).items() if with_overrides}
        for id, golden in goldens.items()
    }
    single = Link.unscoped.filter(golden__in=goldens, state=Link.State.LIVE, publisher__in=scope.domain.single_link)
    for id, publisher in single.values_list("golden", "publisher"):
        marks[id][publisher] = id
    groups = Groups(marks)
    apart = [(each.one_golden, each.other_golden) for each in answers_in_force(scope) if each.same is False]
    for one, other in [*apart, *_with_ancestors(scope, goldens)]:
        if one and other and one in goldens and other in goldens:
            groups.keep_apart(one, other)
    return groups


def _with_ancestors(scope: Scope, goldens: dict[int, GoldenRecord]) -> set[tuple[int, int]]:
    """Each golden record paired with every ancestor. Merging such a pair would close a circle."""
    pairs: set[tuple[int, int]] = set()
    for field in scope.own_references:
        level = {(id, id) for id in goldens}
        while level:
            values = GoldenRecord.unscoped.filter(pk__in={above for _, above in level}).values_list("pk", "values")
            parent = {id: int(each[field]) for id, each in values if each.get(field, "").isdecimal()}
            level = {(id, parent[above]) for id, above in level if above in parent} - pairs
            pairs |= level
    return pairs


def _living(work: Certification, pairs: Pairs) -> tuple[dict[int, GoldenRecord], Pairs]:
    """The golden records that the ids stand for by now, and the pairs that are still two living ones."""
    asked = work.scope.rows(GoldenRecord).filter(pk__in={id for pair in pairs for id in pair})
    now = {id: merged_into or id for id, merged_into in asked.values_list("pk", "merged_into")}
    goldens = GoldenRecord.unscoped.filter(ended=False).in_bulk(set(now.values()))
    living = []
    for one, other in ((now[one], now[other]) for one, other in pairs):
        if one not in goldens or other not in goldens:
            _stay(work, one, other, "golden_ended", "One of them has ended")
        elif one != other:
            living.append((one, other))
    return goldens, living


def _stay(work: Certification, one: int, other: int, code: str, cause: str) -> None:
    message = f"Golden records {shown_id(one)} and {shown_id(other)} stay as they are. {cause}."
    work.run.note("warning", code, message, entity=work.scope.name)
