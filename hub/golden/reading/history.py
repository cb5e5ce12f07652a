"""What batches did to links and golden records. The contributions' own history is the engine's."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Q, QuerySet
from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.document import get_configuration
from hub.db.statements import Statements, execute
from hub.models import Batch, ExportedState, GoldenRecord, Link, Location, Superseded
from hub.records.changed_since import last_applied
from hub.records.read import ANY_ID
from hub.schema.entities import Entity

statements = Statements(__file__)

TABLES = {"link": Identifier("hub_link"), "golden": Identifier("hub_goldenrecord")}
OPERATIONS = tuple(TABLES)
"""The values of `operation` in the changes that this module lists."""
LINK_IDS, GOLDEN_IDS = "hub.link", "hub.golden"
"""The entries of a batch's `created_ids` that bound its new links and golden records."""

Timeline = list[tuple[int | None, dict[str, Any]]]
"""A row's versions, oldest first, each with the batch that ended it."""


def timelines(location: Location, kind: str, ids: Iterable[int]) -> dict[int, Timeline]:
    """All versions of each of these links or golden records, by id. Meant for a few at a time."""
    model: Any = Link if kind == "link" else GoldenRecord
    found: dict[int, Timeline] = {row["id"]: [(None, row)] for row in model.unscoped.filter(pk__in=list(ids)).values()}
    for version in Superseded.objects.of(location).filter(kind=kind, record_id__in=list(found)).order_by("until"):
        found[version.record_id].insert(-1, (version.until, version.row))
    return found


def version_after(timeline: Timeline, batch_id: int) -> dict[str, Any] | None:
    """None if the row did not exist yet."""
    row = next(row for until, row in timeline if until is None or until > batch_id)
    return row if row["first_batch"] <= batch_id else None


def operations_of(entity: Entity) -> tuple[str, ...]:
    """The kinds of change to list. A mastered entity needs no 'golden', as its records' own changes show the same."""
    return ("link",) if entity.is_mastered else OPERATIONS if entity.is_certified else ()


def versions(location: Location, kind: str, batch_id: int) -> Composable:
    """A SELECT of id, before, after and present, each a whole row, for what the batch changed."""
    return statements.compose(
        "versions", table=TABLES[kind], kind=Literal(kind), location=Literal(location.pk), batch=Literal(batch_id)
    )


def states(
    location: Location, domain: str, kind: str, as_of: int | None = None, ids: Composable = ANY_ID
) -> Composable:
    """A SELECT of a domain's links or golden records, now or after a batch."""
    owned = SQL("location_id = {} AND domain = {}").format(location.pk, domain)
    # With ids, the location is hidden from the planner, which could prefer its index to theirs.
    template = (
        "SELECT * FROM {} WHERE {} AND id {}" if ids is ANY_ID else "SELECT * FROM {} WHERE ({}) IS TRUE AND id {}"
    )
    rows = SQL(template).format(TABLES[kind], owned, ids)
    if as_of is None:
        return rows
    return statements.compose("as_of", rows=rows, table=TABLES[kind], kind=Literal(kind), batch=Literal(as_of))


def note_export(location: Location, entity: Entity, as_of: int | None) -> None:
    """Remember which state of a domain was exported, so that an edited export can be told from an outdated one.

    Call this in the export's own snapshot.
    """
    state = {"domain": entity.name, "batch": last_applied(location, entity) if as_of is None else as_of}
    if not ExportedState.objects.of(location).filter(**state).exists():
        ExportedState.unscoped.create(location=location, **state)


def links_of(batch: Batch) -> QuerySet[Link]:
    """The links that an applied batch made or changed."""
    changed = Superseded.objects.of(batch.location).filter(until=batch.pk, kind="link").values("record_id")
    made = Q(pk__range=batch.created_ids.get(LINK_IDS, (0, 0)), first_batch=batch.pk)
    # The echo of a create gives its link a contribution, and leaves no earlier version.
    configuration = get_configuration(batch.location, batch.configuration_version)
    for name in configuration.domains:
        if contributions := batch.created_ids.get(configuration.all_entities[name].input.history_name):
            made |= Q(domain=name, contribution__pk__range=contributions)
    return Link.objects.of(batch.location).filter(made | Q(pk__in=changed))


def page_of_changes(batch: Batch, entity: Entity, kind: str, after: int, limit: int) -> list[Any]:
    if LINK_IDS not in batch.created_ids:
        return []
    changes = regrouped(batch, entity, kind, batch.created_ids[LINK_IDS])
    page = SQL("SELECT * FROM ({}) AS change WHERE id > {} ORDER BY id LIMIT {}")
    return list(execute(page.format(changes, Literal(after), Literal(limit))))


def regrouped(
    batch: Batch, entity: Entity, kind: str, link_ids: Sequence[int], first_golden: int | None = None
) -> Composable:
    """A SELECT of `id` and the columns of a change. A golden id past `first_golden` reads 'new', as in a preview."""
    return statements.compose(
        f"changed_{kind}s",
        versions=versions(batch.location, kind, batch.pk),
        states=states(batch.location, entity.name, kind, batch.pk, SQL("BETWEEN {} AND {}").format(*link_ids)),
        domain=Literal(entity.name),
        batch=Literal(batch.pk),
        first=Literal(link_ids[0]),
        first_golden=SQL("{}::bigint").format(Literal(first_golden)),
        references=Literal([field.name for field in entity.input.declared if field.to_domain]),
    )
