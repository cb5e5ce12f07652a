import shutil
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from hub.config.document import get_configuration
from hub.errors import Refused
from portal.management.base import LocationCommand
from portal.management.terminal import plain

if TYPE_CHECKING:
    from uploads.diff.files import Diff

SHOWN_MESSAGES = 20


def header_row(text: str) -> int:
    if not 0 <= int(text) <= 10_000:
        raise ValueError(text)
    return int(text)


class Command(LocationCommand):
    help = "Compare two files by key, and write their differences and counts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("old", metavar="OLD", help="with -, every row is new")
        parser.add_argument("new", metavar="NEW", type=Path)
        columns: dict[str, Any] = {"action": "extend", "nargs": "+", "metavar": "COLUMN"}
        parser.add_argument("--key", required=True, help="what tells one row from another; may repeat", **columns)
        parser.add_argument("--ignore", default=[], help="a column that is not compared; may repeat", **columns)
        parser.add_argument("--sheet", help="where several sheets have the key")
        parser.add_argument("--encoding", metavar="NAME", help="of text files that are not UTF-8, such as cp1252")
        parser.add_argument("--header-row", type=header_row, metavar="LINE", help="0: none; columns are 1, 2, ...")
        parser.add_argument("--delta", type=Path, default="source_delta.csv", metavar="F", help="default: %(default)s")
        parser.add_argument("--stat", type=Path, default="source_stat.csv", metavar="F", help="default: %(default)s")

    def handle(self, *args: Any, **options: Any) -> Any:
        from uploads.diff.delta import stat_file
        from uploads.diff.files import Options, diff_files

        old, new, delta, stat = (options[name] for name in ("old", "new", "delta", "stat"))
        old_path = None if old == "-" else Path(old)
        inputs = {path.resolve() for path in (old_path, new) if path}
        if len(inputs | {delta.resolve(), stat.resolve()}) < len(inputs) + 2:
            raise Refused("same_file", "--delta and --stat must differ from each other and from the files compared.")
        usual_encoding = get_configuration(self.location).location.encoding
        chosen = Options(
            options["key"],
            options["ignore"],
            options["sheet"],
            options["encoding"],
            usual_encoding,
            options["header_row"],
        )
        try:
            # An earlier delta stays as it is unless this one is complete.
            with TemporaryFile() as whole:
                diff = diff_files(old_path, new, chosen, whole)
                whole.seek(0)
                with delta.open("wb") as out:
                    shutil.copyfileobj(whole, out)
            stat.write_bytes(stat_file(diff.counts))
        except OSError as error:
            raise Refused(
                "file_error", f"{error.filename or 'A file cannot be used'}: {error.strerror or error}"
            ) from None
        details = asdict(diff)
        self.print_result(_summary(diff, delta, stat), details.pop("counts") | details)
        return 3 if diff.left_out else 0


def _summary(diff: "Diff", delta: Path, stat: Path) -> str:
    lines = [", ".join(f"{name} {count:,}" for name, count in asdict(diff.counts).items())]
    if diff.changed_columns:
        lines += ["", "Rows changed, by column:"]
        lines += [f"{count:>12,}  {header}" for header, count in diff.changed_columns.items()]
    notes = [
        *(f"Added column, not compared: {header}" for header in diff.added_columns),
        *(f"Dropped column, not compared: {header}" for header in diff.dropped_columns),
        *([f"Identical repeats, counted once: {diff.repeats:,}"] if diff.repeats else []),
        *([f"Rows left out: {diff.left_out:,}"] if diff.left_out else []),
    ]
    for message in diff.messages[:SHOWN_MESSAGES]:
        where = f"{message.file}, line {message.line}" if message.line else message.file
        notes.append(f"{message.level:<8}{where}: {message.message}")
    if len(diff.messages) > SHOWN_MESSAGES:
        notes.append("... and more, which --json lists.")
    lines += [*([""] if notes else []), *notes, "", f"Wrote {delta} and {stat}."]
    return "\n".join(map(plain, lines))
