"""The views that a location's SQL login reads."""

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.document import Configuration
from hub.db.statements import Statements, commas
from hub.golden.reading.views import golden_view
from hub.models import Location
from hub.records.read import documents
from hub.schema.entities import Entity

statements = Statements(__file__)


def views(location: Location, configuration: Configuration) -> dict[str, Composable]:
    """Each view's name, with its query."""
    queries = {
        name: statements.compose(f"view_{name}", location=Literal(location.pk))
        for name in ("loads", "batches", "messages")
    }
    for entity in configuration.all_entities.values():
        if entity.is_certified:
            queries[f"golden_{entity.name}"] = golden_view(location, entity)
        else:
            queries[entity.plural] = _records(location, entity)
    return queries


def _records(location: Location, entity: Entity) -> Composable:
    columns: list[Composable] = [Identifier(field.name) for field in entity.columns]
    for field in entity.declared:
        columns.append(SQL("attributes ->> {} AS {}").format(Literal(field.name), Identifier(field.name)))
    return SQL("SELECT {}, attributes FROM ({}) AS document").format(commas(columns), documents(location, entity))
