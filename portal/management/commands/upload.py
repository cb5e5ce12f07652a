from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.files import File

from hub.errors import Refused
from portal.management.base import ACTOR, LocationCommand
from portal.management.terminal import run_and_report
from portal.runtime.program import importing_polars
from uploads.loading.upload import submit_upload


def field_and_column(text: str) -> tuple[str, str]:
    field, _, column = text.partition("=")
    if not field or not column:
        raise ArgumentTypeError(f"write '{text}' as FIELD=COLUMN, such as key=uid")
    return field, column


class Command(LocationCommand):
    help = "Load a workbook, or a file of CSV, JSON, XML or Parquet, as one batch."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--entity", help="what a file with one table holds; default: from its name")
        parser.add_argument("--publisher", default="", help="the code of the system that the file comes from")
        parser.add_argument("--job", help="default: the job that takes the file's entities")
        parser.add_argument("--mapping", metavar="NAME", help="a mapping of the location's configuration")
        parser.add_argument(
            "--map",
            action="append",
            default=[],
            type=field_and_column,
            metavar="FIELD=COLUMN",
            help="read a column as a field; can be repeated",
        )
        parser.add_argument("--encoding", metavar="NAME", help="of a text file that is not UTF-8, such as cp1252")
        parser.add_argument("--strict", action="store_true", help="apply nothing if any row is rejected")
        parser.add_argument("--preview", action="store_true", help="show what would change, and apply nothing")

    def handle(self, *args: Any, **options: Any) -> Any:
        file, columns = options["file"], dict(options["map"])
        if len(columns) < len(set(options["map"])):
            raise Refused("bad_mapping", "--map names a field twice. To join columns into one field, use a mapping.")
        names = ("entity", "publisher", "job", "mapping", "encoding", "strict", "preview")
        chosen = {name: options[name] for name in names}
        try:
            content = file.open("rb")
        except OSError as error:
            raise Refused("unreadable_file", f"'{file}' cannot be read: {error.strerror}.") from None
        with content, importing_polars():
            batch = submit_upload(
                self.location, File(content, file.name), actor=ACTOR, by_steward=True, map=columns, **chosen
            )
        return run_and_report(batch, self.as_json)
