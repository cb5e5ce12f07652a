"""Chooses a golden record's values from the claims of its links."""

from collections.abc import Iterator

from psycopg.sql import SQL, Composable, Literal

from hub.config.domains import Domain, DomainField
from hub.db.statements import commas, execute
from hub.golden.scope import Scope, shared_statements
from hub.records.look_up import present_key
from hub.records.references import each_item
from hub.schema.fields import MOST_DEGREES, Field

# A claim may be from before its field became a number, so the text is tested before it is cast.
_NUMBER = r"CASE WHEN value ~ '^-?[0-9]+(\.[0-9]+)?$' THEN value::numeric END"


def winners(domain: Domain, golden: Composable, alphabet: str = "ASC") -> Composable:
    """A SELECT of field, value, batch, publisher and key, for the golden record with this id."""
    counts_votes = any(field.survive == "frequent" for field in domain.fields.values())
    return shared_statements.compose(
        "winners",
        golden=golden,
        recency=_recency(alphabet),
        votes=SQL("count(*) OVER (PARTITION BY claim.field, claim.value)" if counts_votes else "0"),
        preferences=SQL("").join(
            SQL("CASE WHEN field = {} THEN {} END {} NULLS LAST, ").format(Literal(name), measure, SQL(direction))
            for name, field in domain.fields.items()
            for measure, direction in _preferences(field)
        ),
    )


def _recency(alphabet: str = "ASC", backwards: bool = False) -> Composable:
    """The order of the claims that no preference tells apart, the best first."""
    order = {"batch": "DESC", "value IS NULL": "ASC", "publisher": alphabet, "key": alphabet}
    return commas(SQL(term + (" DESC" if (way == "DESC") != backwards else "")) for term, way in order.items())


def tied_fields(scope: Scope, golden_id: int) -> set[str]:
    """The fields whose value was decided only by the alphabetical order of publishers and keys."""
    first, last = (winners(scope.domain, Literal(golden_id), order) for order in ("ASC", "DESC"))
    differing = SQL("SELECT field FROM ({}) AS first JOIN ({}) AS last USING (field) WHERE first.value <> last.value")
    return {name for (name,) in execute(differing.format(first, last))}


def _preferences(field: DomainField) -> Iterator[tuple[Composable, str]]:
    """What counts before recency. Under any such rule a value beats a clearing, and a sent value a default."""
    if field.rank or field.survive != "recent":
        yield SQL("CASE WHEN value IS NOT NULL THEN batch = 0 END"), "ASC"
    if field.rank:
        yield SQL("array_position({}::text[], publisher)").format(Literal(field.rank)), "ASC"
    if field.survive == "frequent":
        yield SQL("votes"), "DESC"
    elif field.survive == "longest":
        yield SQL("length(value)"), "DESC"
    elif field.survive != "recent":
        measure = _NUMBER if field.kind in ("integer", "decimal", *MOST_DEGREES) else "rtrim(value, 'Z') COLLATE \"C\""
        yield SQL(measure), "DESC" if field.survive == "largest" else "ASC"


def choose_values(scope: Scope, batch_id: int) -> None:
    """Choose and store the values of the golden records in `certify_goldens`."""
    references = (
        SQL("jsonb_build_object({}, {})").format(field.name, _present_targets(scope, field))
        for field in scope.entity.declared
        if field.target
    )
    scope.sql(
        shared_statements,
        "survive",
        {"batch": batch_id},
        winners=winners(scope.domain, SQL("dirty.id")),
        only_recency=Literal(not any(any(_preferences(field)) for field in scope.domain.fields.values())),
        weakest_first=_recency(backwards=True),
        resolved=SQL(" || ").join([SQL("survivors"), *references]),
    )


def _present_targets(scope: Scope, field: Field) -> Composable:
    """A reference as it stands now. Since it was claimed, its target may have been merged, renamed or ended."""
    target = scope.configuration.all_entities[str(field.target)]

    def present(item: Composable) -> Composable:
        return (
            SQL("hub_current_golden({})").format(item) if field.to_domain else present_key(scope.location, target, item)
        )

    return each_item(field, SQL("(survivors ->> {})").format(field.name), present)
