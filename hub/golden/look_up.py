"""Finds what the key in a reference names."""

from psycopg.sql import Composable

from hub.golden.scope import Scope
from hub.records.look_up import look_up_golden


def look_up(target: Scope, sender: Composable, key: Composable) -> Composable:
    return look_up_golden(target.location, target.configuration, target.name, sender, key)
