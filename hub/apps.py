from pathlib import Path
from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate

from hub.db.session import prepare_session

INSTALLED = (
    "lists",
    "codes",
    "history_functions",
    "erasure",
    "references",
    "life_cycle",
    "landing",
    "golden",
    "mastering",
)
"""The files of `hub/sql/` that are run as they stand after each `migrate`, and so must be idempotent."""


class HubConfig(AppConfig):
    name = "hub"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        connection_created.connect(prepare_connection)
        pre_migrate.connect(make_way, sender=self)
        post_migrate.connect(install_sql, sender=self)


def prepare_connection(connection: Any, **_: Any) -> None:
    with connection.wrap_database_errors:
        prepare_session(connection.connection)


def make_way(plan: list[Any], **_: Any) -> None:
    from hub.landing.provision import drop_views

    if plan:
        drop_views()


def install_sql(**_: Any) -> None:
    from hub.db.statements import execute
    from hub.landing.provision import refresh_all

    with transaction.atomic():
        for path in (Path(__file__).parent / "sql" / f"{name}.sql" for name in INSTALLED):
            if path.exists():
                execute(path.read_text(encoding="utf-8"))
        refresh_all()
