"""The views that a location's SQL login reads."""

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.config.document import Configuration
from hub.db.statements import Statements, commas
from hub.golden.reading.views import golden_view, links_of_record
from hub.models import Location
from hub.records.read import declared_column, documents
from hub.schema.entities import Entity

statements = Statements(__file__)


def views(location: Location, configuration: Configuration) -> dict[str, Composable]:
    """Each view's name, with its query."""
    queries = {
        name: statements.compose(f"view_{name}", location=Literal(location.pk))
        for name in ("loads", "batches", "messages")
    }
    for entity in configuration.all_entities.values():
        queries[entity.view] = (golden_view if entity.is_certified else _records)(location, entity)
    return queries


def _records(location: Location, entity: Entity) -> Composable:
    columns = [
        Identifier(field.name)
        if field.column
        else SQL("{} AS {}").format(declared_column(field), Identifier(field.name))
        for field in entity.fields
    ]
    links = SQL(", {} AS links").format(links_of_record(location, entity, SQL("document.key")))
    own_fields = [field.name for field in entity.main_fields if not field.column]
    return SQL("SELECT {}, attributes - {}::text[] AS attributes{} FROM ({}) AS document").format(
        commas(columns), own_fields, links if entity.is_mastered else SQL(""), documents(location, entity)
    )
