from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from portal.db.backup import restore
from portal.management.base import AssayCommand


class Command(AssayCommand):
    help = "Restore a backup into a new home or an empty database."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        manifest = restore(file)
        self.print_result(
            f"Restored the hub as it was on {manifest.made_at:%Y-%m-%d at %H:%M} UTC.",
            {"made_at": manifest.made_at, "stored_files": len(manifest.files)},
        )
