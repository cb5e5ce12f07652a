"""Tells mastering which keys each publisher's feeds deliver. History lacks the rows that changed nothing."""

from psycopg.sql import SQL, Composable

from hub.config.document import Configuration
from hub.models import Location
from hub.schema.entities import Entity
from uploads.config.document import with_mappings
from uploads.models import FeedState


def delivered_keys(location: Location, configuration: Configuration, entity: Entity) -> Composable:
    """A SELECT of `publisher` and `key`."""
    feeds = with_mappings(configuration).feeds
    states = [state for state in FeedState.objects.of(location).filter(name__in=feeds) if feeds[state.name].publisher]
    return SQL(
        "SELECT publisher, key FROM uploads_deliveredrow"
        " JOIN unnest({}::bigint[], {}::text[], {}::text[]) AS feed (feed_id, publisher, beside)"
        " USING (feed_id, beside) WHERE high IS NOT NULL"
    ).format(
        [state.pk for state in states],
        [feeds[state.name].publisher.strip() for state in states],
        ["" if configuration.entity(feeds[state.name].entity) is entity else entity.name for state in states],
    )
