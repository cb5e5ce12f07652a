from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from portal.db.backup import back_up
from portal.management.base import AssayCommand


class Command(AssayCommand):
    help = "Write the database and the stored files to one file. The hub can stay in use."
    needs_database = False  # A database that waits for its upgrade is backed up as it is.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        manifest = back_up(file)
        for name in manifest.missing_files:
            self.stderr.write(f"The stored file '{name}' is missing from the store, and so from the backup.")
        self.print_result(
            f"Wrote {file}: the database, and {len(manifest.files):,} stored file(s).",
            {"file": str(file), "stored_files": len(manifest.files), "missing_files": manifest.missing_files},
        )
