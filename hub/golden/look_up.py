"""Finds what the key in a reference names."""

from psycopg.sql import Composable, Identifier, Literal

from hub.golden.scope import Scope, shared_statements


def look_up(target: Scope, sender: Composable, key: Composable) -> Composable:
    """A SELECT of at most one row: `link_id`, unless the key names a golden record itself, and `golden_id`.

    `golden_id` is null for a contribution in quarantine. It may be of a record that has ended or was merged away.
    """
    return shared_statements.compose(
        "look_up",
        location=Literal(target.location.pk),
        domain=Literal(target.name),
        history=Literal(target.entity.history_name),
        is_mastered=Literal(target.entity.is_mastered),
        default_publisher=Literal(target.domain.default_publisher),
        records=Identifier(target.configuration.all_entities[target.name].table),
        sender=sender,
        key=key,
    )
