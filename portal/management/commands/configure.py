import tomllib
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hub.errors import Refused
from hub.queues.queue import work_until
from hub.upkeep.configuration_preview import Preview, preview_configuration
from hub.upkeep.configure import show
from portal.audited import save_configuration
from portal.management.base import ACTOR, LocationCommand
from portal.management.terminal import exit_status, print_report


class Command(LocationCommand):
    help = "Apply a location's configuration from a TOML file, or print it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choice = parser.add_mutually_exclusive_group(required=True)
        choice.add_argument("file", nargs="?", type=Path, metavar="FILE.toml")
        choice.add_argument("--show", action="store_true", help="print the configuration")
        parser.add_argument("--replace", action="store_true", help="also remove the tables that the file does not name")
        parser.add_argument("--preview", action="store_true", help="show what it would do, and change nothing")

    def handle(self, *args: Any, **options: Any) -> Any:
        if options["show"]:
            text = show(self.location)
            self.print_result(text, tomllib.loads(text))
            return 0
        try:
            text = options["file"].read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise Refused("unreadable_file", f"{options['file']} cannot be read as UTF-8 text: {error}") from None
        if options["preview"]:
            preview = preview_configuration(self.location, text, ACTOR, options["replace"])
            self.print_result("\n".join(_lines(preview)), preview.as_json())
            return int(preview.would_fail)
        configured = save_configuration(self.location, text, ACTOR, options["replace"])
        batches = [work_until(batch) for batch in configured.batches]
        state = "now has" if configured.changed else "already has this as"
        self.print_result(
            f"{self.location} {state} configuration version {configured.version}.",
            {"version": configured.version, "changed": configured.changed, "batches": [batch.pk for batch in batches]},
        )
        for batch in [] if self.as_json else batches:
            print_report(batch, as_json=False)
        return 1 if any(exit_status(batch) == 1 for batch in batches) else 0


def _lines(preview: Preview) -> Iterator[str]:
    if not preview.changed:
        yield f"Nothing would change: this is version {preview.version}."
        return
    yield f"Differences from version {preview.version}:"
    for each in preview.differences:
        yield from (f"  {sign} {each.path} = {side}" for sign, side in (("-", each.before), ("+", each.after)) if side)
    if not preview.differences:
        yield "  only comments or layout"
    for heading, groups in (("Values that would not convert", preview.unconverted), ("Warnings", preview.warnings)):
        if groups:
            yield f"{heading}:"
        for group in groups:
            yield f"  {_named(group.entity, group.field)}: {group.count:,} ({group.code})"
            yield from (f"    {each['key'] or '-'}: {each['message']}" for each in group.examples)
    if preview.hidden:
        yield "What would vanish from view:"
    yield from (f"  {_named(each.entity, each.field)}: {each.message}" for each in preview.hidden)
    if preview.failing:
        yield "Checks that stored records would fail:"
    yield from (f"  {each.entity}, {each.check}: {each.records:,}" for each in preview.failing)
    if preview.effects:
        yield "Batches that it would start:"
    yield from (f"  {effect.description}: {effect.summary}" for effect in preview.effects)
    yield "This is a preview. Nothing was changed."


def _named(entity: str | None, field: str | None) -> str:
    return ".".join(filter(None, (entity, field))) or "batch"
