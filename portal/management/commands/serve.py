from argparse import ArgumentParser
from typing import Any

from portal.management.base import AssayCommand
from portal.workers.supervisor import serve


def address(host: str, port: int) -> str:
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


class Command(AssayCommand):
    help = "Run the web server and the workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, this machine alone")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        serve(host, port, lambda: self.announce(host, port))

    def announce(self, host: str, port: int) -> None:
        url = address(host, port)
        self.print_result(f"Serving at {url}", {"url": url})
        self.stdout.flush()
