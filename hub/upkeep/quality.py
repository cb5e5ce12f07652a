"""An entity's quality: how full its fields are, how many records fail each check, and how a domain's are matched."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.db.statements import Statements, commas, execute
from hub.models import Location
from hub.records.read import owned, states
from hub.records.snapshot import one_snapshot
from hub.schema.checks import Check
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, Field, shown_name

statements = Statements(__file__)

STEPS = 20
"""Match probabilities are counted in this many equal ranges."""


def quality(location: Location, entity: Entity) -> dict[str, Any]:
    """All figures are of one moment. For a domain, `records` are its golden records."""
    with one_snapshot():
        execute("SET LOCAL jit = off")
        figures = _fullness(location, entity) | {"checks": failing_checks(location, entity, entity.checks)}
        return figures | ({"matching": _matching(location, entity)} if entity.input.is_certified else {})


def _fullness(location: Location, entity: Entity) -> dict[str, Any]:
    """A publisher's figures are of its linked contributions, or else of the records that it created."""
    own = owned(location, entity.input, "record")
    if entity.is_certified:
        records = _count(entity, statements.compose("living", owned=own), ())
    else:
        records = _count(entity, states(location, entity), entity.columns[1:])
    publishers = records
    if entity.input.is_certified:
        publishers = _count(entity.input, statements.compose("linked", owned=own), ())
    whole = sum(records.values(), Counter[str | None]())
    declared = [field.name for field in entity.fields[1:]]
    names = [*declared, *sorted(filter(None, whole.keys() - set(declared)))]

    def shown(filled: Counter[str | None]) -> dict[str, Any]:
        return {"records": filled[None], "fields": {name: {"filled": filled[name]} for name in names}}

    return shown(whole) | {"publishers": {code: shown(publishers[code]) for code in sorted(filter(None, publishers))}}


def _count(entity: Entity, rows: Composable, columns: Sequence[Field]) -> dict[str | None, Counter[str | None]]:
    """For each publisher: how many of these rows have each field, and under None how many there are."""
    filled: dict[str | None, Counter[str | None]] = defaultdict(Counter)
    counts = commas([SQL("count(*)"), *(SQL("count({})").format(Identifier(str(field.column))) for field in columns)])
    for publisher, *numbers in execute(SQL("SELECT publisher, {} FROM ({}) AS record GROUP BY 1").format(counts, rows)):
        filled[publisher].update(dict(zip([None, *(field.name for field in columns)], numbers, strict=True)))
    for publisher, name, number in statements.run("count_attributes", rows=rows):
        filled[publisher][name if entity.is_certified else shown_name(ATTRIBUTE + name, entity.field)] += number
    return filled


def failing_checks(location: Location, entity: Entity, checks: Sequence[Check]) -> dict[str, dict[str, int]]:
    if not checks:
        return {}
    from hub.records.checked import StoredRecords  # With Polars.

    failing = dict(StoredRecords(location, entity).failures(checks).group_by("check").len().iter_rows())
    return {check.name: {"failing": failing.get(check.name, 0)} for check in checks}


def _matching(location: Location, entity: Entity) -> dict[str, Any]:
    own = owned(location, entity.input, "record")
    overlap, sizes = Counter[tuple[str, ...]](), Counter[int]()
    for publishers, size, records in statements.run("count_clusters", linked=statements.compose("linked", owned=own)):
        overlap[tuple(publishers)] += records
        sizes[size] += records
    spread = statements.run("count_probabilities", owned=own, steps=Literal(STEPS))
    return {
        "overlap": [{"publishers": list(codes), "records": records} for codes, records in overlap.most_common()],
        "sizes": [{"contributions": size, "records": sizes[size]} for size in sorted(sizes)],
        "probabilities": [
            {"lowest": step / STEPS, "highest": (step + 1) / STEPS, "linked": linked, "waiting": waiting}
            for step, linked, waiting in spread
        ],
    }
