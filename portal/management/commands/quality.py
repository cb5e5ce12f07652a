from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from hub.config.document import get_configuration
from hub.schema.entities import Entity
from hub.upkeep.quality import quality
from portal.management.base import LocationCommand


class Command(LocationCommand):
    help = "Show how full an entity's fields are, and how many of its records fail each check."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("entity", metavar="ENTITY")

    def handle(self, entity: str, **options: Any) -> None:
        described = get_configuration(self.location).entity(entity)
        figures = quality(self.location, described)
        self.print_result("\n".join(_lines(described, figures)), figures)


def _lines(entity: Entity, figures: dict[str, Any]) -> Iterator[str]:
    columns = [figures, *figures["publishers"].values()]
    yield from _table(
        ["field", "all", *figures["publishers"]],
        [f"({entity.plural})", *(f"{column['records']:,}" for column in columns)],
        *([name, *(_share(column, name) for column in columns)] for name in figures["fields"]),
    )
    if failing := {name: check["failing"] for name, check in figures["checks"].items()}:
        yield ""
        yield from _table(["check", "failing"], *([name, f"{count:,}"] for name, count in failing.items()))
    if first := next((name for name, count in failing.items() if count), None):
        yield f"\nList them with: assay export {entity.name} --failing {first}"


def _share(column: dict[str, Any], name: str) -> str:
    """Rounded down, so that 100% means all."""
    return f"{100 * column['fields'][name]['filled'] // column['records']}%" if column["records"] else "-"


def _table(*rows: list[str]) -> Iterator[str]:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for name, *numbers in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])])
