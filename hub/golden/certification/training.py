"""Carries out a steward's answers about pairs: the same are brought together at once, and the different parted.

The links of the golden records concerned are grouped anew. The answers come first, newest first. Then links that
shared a golden record are put together again, the most alike first, as far as the answers allow.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from django.db.models import Q

from hub.config.domains import HUB
from hub.engine.outcome import CONFLICT
from hub.golden.certification import answers
from hub.golden.certification.decisions import by_steward, draw_golden_id, merge_groups, settle, split_off
from hub.golden.certification.domain_pass import Certification
from hub.golden.certification.groups import Groups, Marks
from hub.golden.certification.splits import MergedRecords
from hub.golden.channels.requests import listed
from hub.golden.match_input import AnswerInForce, Said, answers_in_force, probe_of
from hub.golden.shown_ids import shown_id
from hub.golden.stewardship.quarantine import DOUBTS
from hub.models import GoldenRecord, Link, Superseded


def answer(work: Certification, said: list[Said]) -> None:
    known = {frozenset((each.one, each.other)) for each in answers_in_force(work.scope)}
    # "Cannot tell" does not replace an earlier answer about the same pair.
    answers.remember(work, [each for each in said if each[2] is not None or frozenset(each[:2]) not in known])
    _bind(work, {id for one, other, same in said if same is not None for id in (one, other)})


def keep_later_answers(work: Certification) -> None:
    """After an undo, regroup any links that it has moved against an answer which is still in force."""
    broken = [
        (each.one, each.other)
        for each in answers_in_force(work.scope)
        if each.same is not None and each.same != (each.one_golden is not None and each.one_golden == each.other_golden)
    ]
    past = Superseded.objects.of(work.scope.location).filter(kind="link", until=work.run.batch.pk)
    moved = set(past.filter(record_id__in=[id for pair in broken for id in pair]).values_list("record_id", flat=True))
    if ids := {id for pair in broken if moved.intersection(pair) for id in pair}:
        message = f"{len(ids):,} records stay together or apart, as a steward has answered since."
        work.run.note("warning", CONFLICT, message, entity=work.scope.name)
        _bind(work, ids)


def _bind(work: Certification, link_ids: set[int]) -> None:
    told = Link.unscoped.filter(pk__in=link_ids, state=Link.State.LIVE)
    # A pinned key returns to its golden record, and so to its answers, if it is deleted and sent again.
    told.filter(pinned=False).exclude(golden=None).update(pinned=True)
    waiting = list(told.filter(golden=None, cause__in=DOUBTS).values_list("pk", flat=True))
    goldens = GoldenRecord.unscoped.filter(pk__in=list(told.values_list("golden", flat=True)), ended=False).in_bulk()
    links = Link.unscoped.filter(Q(golden__in=list(goldens)) | Q(pk__in=waiting), state=Link.State.LIVE)
    work.hierarchy.is_stewards_change = True
    Regrouping(work, goldens, links.only("publisher", "key", "golden").order_by("pk")).carry_out()
    work.mark_due(listed(waiting))


class Regrouping:
    def __init__(self, work: Certification, goldens: dict[int, GoldenRecord], links: Iterable[Link]) -> None:
        self.work, self.goldens = work, goldens
        self.links = {link.pk: link for link in links}
        self.members: dict[int, list[int]] = defaultdict(list)
        for link in self.links.values():
            if link.golden_id:
                self.members[link.golden_id].append(link.pk)
        self.answers = [
            each
            for each in reversed(answers_in_force(work.scope))
            if each.same is not None and each.one in self.links and each.other in self.links
        ]

    def carry_out(self) -> None:
        groups, unmet = self._as_answered()
        if divided := [id for ids in self.members.values() if not groups.join_each(ids) for id in ids]:
            groups, unmet = self._as_answered()
            self._join_by_likeness(groups, divided)
        for each in unmet:
            self._report(each, groups)
        self._apply(groups.listed())

    def _as_answered(self) -> tuple[Groups, list[AnswerInForce]]:
        """The groups that the answers ask for, and the answers that could not be followed."""
        single = self.work.scope.domain.single_link
        marks: dict[int, Marks] = {
            id: {link.publisher: id} if link.publisher in single else {} for id, link in self.links.items()
        }
        groups = Groups(marks)
        follow = {True: groups.join, False: groups.keep_apart}
        return groups, [each for each in self.answers if not follow[bool(each.same)](each.one, each.other)]

    def _join_by_likeness(self, groups: Groups, divided: list[int]) -> None:
        pool, edges = probe_of(self.work.scope).edges(np.array(divided))
        edges = edges.sort("probability", "strength", "left", "right", descending=[True, True, False, False])
        for one, other in zip(*(pool.records["id"].gather(edges[end]) for end in ("left", "right")), strict=True):
            homes = {self.links[id].golden_id if id in self.links else None for id in (one, other)}
            if len(homes) == 1 and None not in homes:
                groups.join(one, other)
        for ids in self.members.values():
            groups.join_each(sorted(ids, key=groups.size, reverse=True))

    def _report(self, unmet: AnswerInForce, groups: Groups) -> None:
        pair = " and ".join(f"'{self.links[id].key}' of {self.links[id].publisher}" for id in (unmet.one, unmet.other))
        run, entity = self.work.run, self.work.scope.name
        if not (unmet.same and groups.clash(unmet.one, unmet.other)):
            answers.withdraw(self.work, [unmet.id])
            said = "the same" if unmet.same else "different"
            message = f"Later answers contradict the one that {pair} are {said}, so it is withdrawn."
            run.note("warning", "answer_overruled", message, entity=entity)
        elif unmet.batch == run.batch.pk:
            message = f"{pair} stay apart, or a publisher whose multiple_links is false would have two records there."
            run.note("warning", "multiple_links", message, entity=entity)

    def _apply(self, groups: Sequence[list[int]]) -> None:
        work, reason = self.work, by_steward(self.work, "answer")
        place = {id: number for number, ids in enumerate(groups) for id in ids}
        kept = defaultdict(list)
        """For each group, the golden records that go with it, oldest first."""
        for golden_id, ids in sorted(self.members.items()):
            kept[self._heir(golden_id, ids, place)].append(self.goldens[golden_id])

        for number, ids in enumerate(groups):
            staying = {golden.pk for golden in kept[number]}
            moving = [self.links[id] for id in ids if self.links[id].golden_id not in {None, *staying}]
            waiting = [id for id in ids if self.links[id].golden_id is None]
            if staying:
                home = kept[number][0].pk
            elif moving:
                first = moving[0].golden_id or 0
                leaving = [each.pk for each in moving if each.golden_id == first]
                home = split_off(work, self.goldens[first], leaving, reason, either_side=False)
            elif len(waiting) > 1:
                home = draw_golden_id()
            else:
                continue
            if moving:
                Link.unscoped.filter(pk__in=[each.pk for each in moving]).update(golden=home, reason=reason)
            if waiting:
                settle(work, waiting, golden=home, reason=reason, pinned=True)
        merge_groups(work, list(kept.values()), reason)

    def _heir(self, golden_id: int, ids: list[int], place: dict[int, int]) -> int:
        """The group that keeps a golden record: the one with its key, if it is mastered, or else with most links."""
        largest, *others = (number for number, _ in Counter(place[id] for id in ids).most_common())
        if not others:
            return largest
        key = shown_id(golden_id)
        named = [self.links[id] for id in ids if self.links[id].key == key]
        if self.work.scope.entity.is_mastered and named:
            return place[min(named, key=lambda link: link.publisher != HUB).pk]
        # A group that came by a merge goes back to the id that it had.
        members = {id for id in ids if place[id] == largest}
        return others[0] if MergedRecords(self.goldens[golden_id]).reversal(members, either_side=False) else largest
