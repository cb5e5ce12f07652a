import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from portal.management.base import LocationCommand
from portal.management.output import output_file
from uploads.writers.export import FORMATS, export


class Command(LocationCommand):
    help = "Write an entity's records, or a domain's golden records."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("entity", metavar="ENTITY")
        parser.add_argument("--format", choices=FORMATS, help="default: the ending of --output, else csv")
        parser.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
        parser.add_argument("--as-of", type=int, metavar="BATCH", help="the records as they stood after this batch")
        parser.add_argument("--under", metavar="KEY", help="only what is below this record in its hierarchy")
        parser.add_argument("--failing", metavar="CHECK", help="only the records that fail this check")
        parser.add_argument("--links", action="store_true", help="a domain's golden_id, publisher and key")

    def handle(self, entity: str, format: str | None, output: Path | None, **options: Any) -> None:
        ending = output.suffix.lower().removeprefix(".") if output else ""
        as_list = self.as_json and not output
        if as_list and format not in (None, "jsonl"):
            raise CommandError(f"--json prints JSON. Write the {format} to a file with --output.", returncode=2)
        format = "jsonl" if as_list else format or (ending if ending in FORMATS else "csv")
        if format in ("xlsx", "parquet") and not output and sys.stdout.isatty():
            raise CommandError(f"The {format} format cannot be shown here. Name a file with --output.", returncode=2)
        chosen = {name: options[name] for name in ("as_of", "links", "under", "failing")}
        with closing(export(self.location, entity, format, **chosen)) as blocks:
            if output:
                with output_file(output) as out:
                    out.writelines(blocks)
                self.print_result(f"Wrote {output}.", {"output": str(output), "format": format})
                return
            try:
                sys.stdout.buffer.writelines(_as_one_list(blocks) if as_list else blocks)
                sys.stdout.flush()
            except BrokenPipeError:
                # The reader, such as `head`, has seen enough. Python would complain again at its exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _as_one_list(blocks: Iterable[bytes]) -> Iterator[bytes]:
    yield b"["
    for number, lines in enumerate(blocks):
        yield (b",\n" if number else b"") + lines.rstrip(b"\n").replace(b"\n", b",\n")
    yield b"]\n"
