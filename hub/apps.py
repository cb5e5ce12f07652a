from pathlib import Path
from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.models.signals import post_migrate

INSTALLED = ("references", "life_cycle")
"""The files of `hub/sql/` that are run as they stand after each `migrate`, and so must be idempotent."""


class HubConfig(AppConfig):
    name = "hub"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        post_migrate.connect(install_sql, sender=self)


def install_sql(**_: Any) -> None:
    from hub.sql import execute

    with transaction.atomic():
        for path in (Path(__file__).parent / "sql" / f"{name}.sql" for name in INSTALLED):
            if path.exists():
                execute(path.read_text(encoding="utf-8"))
