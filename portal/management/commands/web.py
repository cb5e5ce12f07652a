from typing import Any

from django.db import connection

from portal.management.commands import serve
from portal.runtime.web import serve_web


class Command(serve.Command):
    help = "Run the web server alone."

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        connection.close()
        serve_web(host, port, lambda: self.announce(host, port))
