import shlex
import tomllib
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hub.config.document import get_configuration
from hub.schema.encodings import known_encoding
from portal.management.base import LocationCommand
from uploads.config.document import with_mappings


class Command(LocationCommand):
    help = "Print a configuration for a file: its entity or domain, key, kinds and code lists."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--name", help="what one row is, such as supplier; default: from the file's name")
        parser.add_argument("--as", choices=("entity", "domain"), help="default: a domain for people and firms")
        parser.add_argument("--encoding", metavar="NAME", help="of a text file that is not UTF-8, such as cp1252")

    def handle(self, *args: Any, **options: Any) -> Any:
        from hub.upkeep.configure import check
        from uploads.suggest.proposal import as_toml
        from uploads.suggest.propose import propose

        file = options["file"]
        proposals = propose(
            self.location,
            with_mappings(get_configuration(self.location)),
            file,
            file.name,
            encoding=options["encoding"] and known_encoding(options["encoding"]),
            name=options["name"],
            as_domain=options["as"] and options["as"] == "domain",
        )
        shown = shlex.quote("".join(filter(str.isprintable, file.name)))
        steps = [f"#   assay upload {shown} --mapping {proposal.name}" for proposal in proposals]
        text = "\n".join(["# Correct this, apply it with `assay configure`, and then:", *steps, "", as_toml(proposals)])
        check(self.location, text)
        self.print_result(text, tomllib.loads(text))
