"""What the matcher is told of a domain: its settings, its stored links and the stewards' answers."""

from typing import TYPE_CHECKING, NamedTuple

from psycopg.sql import Composable, Literal

from hub.db.statements import execute
from hub.golden.scope import Scope, shared_statements

if TYPE_CHECKING:
    from hub.golden.matching.match import Matching
    from hub.golden.matching.probe import Probe

Said = tuple[int, int, bool | None]
"""Two links, and whether they are the same."""


class AnswerInForce(NamedTuple):
    id: int
    batch: int
    one: int
    other: int
    same: bool | None
    one_golden: int | None
    other_golden: int | None


def matching_of(scope: Scope) -> "Matching":
    from hub.golden.matching.match import Matching

    domain = scope.domain
    kinds = {field.name: field.matched_as or field.kind for field in scope.entity.declared}
    answers = select_answers(scope)
    return Matching(
        scope.name, kinds, domain.rules, domain.single_link, domain.link_from, domain.review_from, answers=answers
    )


def probe_of(scope: Scope) -> "Probe":
    from hub.golden.matching.probe import Probe

    return Probe(scope.location, matching_of(scope), select_matchable(scope))


def answers_in_force(scope: Scope) -> list[AnswerInForce]:
    """The oldest first."""
    return [AnswerInForce(*row) for row in execute(select_answers(scope))]


def select_answers(scope: Scope) -> Composable:
    return _select("answers", scope)


def select_matchable(scope: Scope) -> Composable:
    return _select("matchable", scope)


def _select(name: str, scope: Scope) -> Composable:
    return shared_statements.compose(name, location=Literal(scope.location.pk), domain=Literal(scope.name))
