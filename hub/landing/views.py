"""The views that a location's SQL logins read."""

import json

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.batches.changes import with_named_targets
from hub.config.document import Configuration
from hub.config.entities import OTHER_VIEWS
from hub.db.statements import Statements, commas
from hub.golden.reading import views as golden
from hub.golden.shown_ids import as_shown
from hub.landing.typed_columns import typed_column
from hub.models import Location
from hub.records.read import documents, owned
from hub.records.references import references_ever
from hub.schema.entities import Entity

statements = Statements(__file__)


def views(location: Location, configuration: Configuration) -> dict[str, Composable]:
    """Each view's name, with its query."""
    entities = configuration.all_entities.values()
    parts = {
        "location": Literal(location.pk),
        "domains": Literal(list(configuration.domains)),
        "changes": SQL(" UNION ALL ").join(_history(location, entity) for entity in entities),
    }
    queries = {name: statements.compose(f"view_{name}", **parts) for name in OTHER_VIEWS}
    for entity in entities:
        queries[entity.view] = (_golden_records if entity.is_certified else _records)(location, entity)
    return queries


def _records(location: Location, entity: Entity) -> Composable:
    columns = [Identifier(field.name) if field.column else typed_column(field) for field in entity.fields]
    links = SQL(", {} AS links").format(golden.links_of_record(location, entity, SQL("document.key")))
    own_fields = [field.name for field in entity.main_fields if not field.column]
    return SQL("SELECT {}, attributes - {}::text[] AS attributes{} FROM ({}) AS document").format(
        commas(columns), own_fields, links if entity.is_mastered else SQL(""), documents(location, entity)
    )


def _golden_records(location: Location, entity: Entity) -> Composable:
    return SQL("SELECT id::text AS golden_id, {}, links FROM ({}) AS document").format(
        commas(map(typed_column, entity.declared)), golden.documents(location, entity)
    )


def _history(location: Location, entity: Entity) -> Composable:
    given = {"location": Literal(location.pk), "name": Literal(entity.name)}
    if entity.is_certified:
        before, after = (as_shown(entity, SQL(f"({side} -> 'values')")) for side in ("earlier", "later"))
        return statements.compose("golden_history", before=before, after=after, **given)
    references = references_ever(location, entity)
    return statements.compose(
        "record_history",
        table=Identifier(entity.table),
        owned=owned(location, entity, "record"),
        field_names=Literal(json.dumps({field.column: field.name for field in entity.columns})),
        before=with_named_targets(entity, references, Identifier("change", "before"), SQL("change.batch_id - 1")),
        after=with_named_targets(entity, references, Identifier("change", "after"), SQL("change.batch_id")),
        **given,
    )
