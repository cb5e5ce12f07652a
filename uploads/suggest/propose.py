"""Reads a file once, and proposes an entity or a domain for each of its tables."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePosixPath

import polars as pl

from hub.config.entities import OTHER_VIEWS
from hub.errors import Refused
from hub.models import Location
from hub.schema.plurals import plural_of
from hub.schema.values import Conventions
from uploads.config.document import Configuration
from uploads.headers import tidy_header
from uploads.loading.sheets import Instructions, Sheets
from uploads.readers import Chunk, Table
from uploads.suggest.columns import Column
from uploads.suggest.hints import hints_of, kind_of_names, words_of
from uploads.suggest.keys import KeySearch
from uploads.suggest.proposal import ONLY_KEY, PUBLISHER, Proposal, ProposedColumn, field_name, free_name

MOST_PUBLISHERS = 10
DEFAULT_PUBLISHER = "upload"
_NO_NAMES = {"copy", "of", "export", "v", "t", "final", "sheet", "tabelle", "feuil", "blad"}
_NAMES = {"person_name", "organisation"}
_CONTACTS = {"email", "phone", "address", "postcode"}
_threads = ThreadPoolExecutor(pl.thread_pool_size(), thread_name_prefix="suggest")


def propose(
    location: Location,
    configuration: Configuration,
    path: Path,
    file_name: str,
    *,
    encoding: str | None = None,
    name: str | None = None,
    as_domain: bool | None = None,
) -> list[Proposal]:
    """One for each visible table that has rows. `name` is for the first; by default the file or the sheet names it."""
    sheets = Sheets(location, configuration, path, file_name, Instructions(encoding=encoding))
    read: list[_TableProfile] = []
    tables, refusals = 0, []
    for table in sheets.tables():
        if table.refusal and not table.hidden:
            refusals.append(table.refusal)
        elif table.headers and not table.hidden:
            tables += 1
            read += filter(None, [_TableProfile.of(table, configuration)])
    if not read:
        raise next(iter(refusals), Refused("empty_file", f"'{file_name}' has no rows from which to propose anything."))
    taken = taken_names(configuration)
    proposals: list[Proposal] = []
    for profile in read:
        own = _entity_name(profile.sheet or "") if len(read) > 1 else ""
        wanted = own or _entity_name(re.sub(r"(\.\w{2,7})?(\.gz|\.zip)?$", "", file_name, count=1)) or "record"
        free = free_name(wanted, [*taken, wanted] if plural_of(wanted) in taken else taken)
        proposal = profile.proposal(name if name and not proposals else free, as_domain)
        if proposal.name != name and wanted in configuration.all_entities:
            proposal.notes.append(f"This location has {plural_of(wanted)} already. If these are more, upload the file.")
        proposal.sheet = profile.sheet if tables + len(refusals) > 1 else None
        proposal.reading = {"encoding": encoding} if encoding else {}
        proposal.taken_lists = list(configuration.all_lists)
        taken += [proposal.name, plural_of(proposal.name)]
        proposals.append(proposal)
    return proposals


def taken_names(configuration: Configuration) -> list[str]:
    """What a new entity and its mapping cannot be called."""
    spellings = (name for entity in configuration.all_entities.values() for name in entity.spellings)
    return [*OTHER_VIEWS, *configuration.mappings, *spellings]


def _entity_name(text: str) -> str:
    """`Cost Categories 2026 (2)` gives `cost_category`."""
    words = [
        word for word in re.findall("[a-z]+", " ".join(words_of(PurePosixPath(text).name))) if word not in _NO_NAMES
    ]
    name = "_".join(words)[:40].strip("_")
    singulars = (re.sub("ies$", "y", name), re.sub("(?<=ss|sh|ch)es$|(?<=x)es$", "", name), name.removesuffix("s"))
    is_plural = not name.endswith(("ss", "us", "is"))
    return next((each for each in singulars if is_plural and each not in ("", name) and plural_of(each) == name), name)


class _TableProfile:
    def __init__(self, sheet: str | None) -> None:
        self.sheet, self.rows = sheet, 0
        self.columns: list[Column] = []
        self.publisher: int | None = None
        self.keys: KeySearch

    @classmethod
    def of(cls, table: Table, configuration: Configuration) -> "_TableProfile | None":
        profile, stated = cls(table.sheet), configuration.location
        conventions = Conventions(stated.date_order, stated.decimal_mark, stated.country, table.separator == ";")
        for chunk in table.chunks:
            damaged = chunk.faults["row"].filter(chunk.faults["column"].is_null())
            chunk = chunk.only(chunk.cells["line"].is_not_null().scatter(damaged, False))
            if chunk.cells.is_empty():
                continue
            profile.columns += [
                Column(tidy_header(each), conventions) for each in chunk.headers[len(profile.columns) :]
            ]
            profile._add_to_columns(chunk)
            if not profile.rows:
                profile.publisher = profile._publisher_column(chunk.cells.height)
                profile.keys = KeySearch(profile.columns, chunk.cells, profile.publisher)
            profile.keys.add(chunk.cells)
            profile.rows += chunk.cells.height
        return profile if profile.rows and profile.keys.fallback else None

    def _add_to_columns(self, chunk: Chunk) -> None:
        """Side by side, since Polars works on one column with one core."""
        names = [str(position) for position in range(len(self.columns))]
        list(_threads.map(Column.add, self.columns, chunk.cells[names], map(chunk.typed.get, names)))

    def proposal(self, name: str, as_domain: bool | None) -> Proposal:
        names = kind_of_names(name, [column.header for column in self.columns])
        self._share_date_order()
        kinds = {column.verdict(names, of_domain=True).kind for column in self.columns}
        # People and firms are what several systems describe, and what one system has twice.
        is_domain = self.publisher is not None or bool(kinds & _NAMES and kinds & _CONTACTS)
        is_domain = is_domain if as_domain is None else as_domain
        key, key_note = self.keys.best()
        if self.publisher is not None and not is_domain:
            key = (self.publisher, *key)
        proposal = Proposal(name, is_domain, [], self.rows, publisher=DEFAULT_PUBLISHER)
        proposal.notes += filter(None, [key_note])
        for position, column in enumerate(self.columns):
            if not column.header:
                continue
            verdict = column.verdict(names, is_domain)
            kind = verdict.kind
            if position == self.publisher and is_domain:
                kind = PUBLISHER
            elif key == (position,) and self._is_only_key(column, kind):
                kind = ONLY_KEY
            own_name = field_name(column.header, [each.name for each in proposal.columns])
            proposed = ProposedColumn(column.header, own_name, kind, position in key, verdict.note, column.samples)
            proposed.codes, proposed.blanks = column.codes, sorted(column.blanks)
            proposal.columns.append(proposed)
        if not proposal.fields:
            proposal.columns[0].kind = "text"  # An entity needs a field.
        return proposal

    def _share_date_order(self) -> None:
        """As in a load, a column that does not show its date order has that of the others."""
        shown = {order for column in self.columns for order in column.date_orders}
        for column in self.columns if len(shown) == 1 else ():
            column.conventions = replace(column.conventions, date_order="dmy" if "dmy" in shown else "mdy")

    @staticmethod
    def _is_only_key(column: Column, kind: str) -> bool:
        """A sender's own id is no evidence for matching, where a name or a VAT number that serves as the key is."""
        is_shared = {"vat", "ean", "gtin", "upc", "isbn", "iban", "lei", "ssn"} & set(words_of(column.header))
        return kind == "identifier" and "identifier" in hints_of(column.header) and not is_shared

    def _publisher_column(self, rows: int) -> int | None:
        """A book has a publisher too, so the values must look like the codes of a few systems."""
        has_key = any("identifier" in column.hints for column in self.columns)
        for position, column in enumerate(self.columns):
            is_few = 0 < len(column.codes) <= MOST_PUBLISHERS and column.filled == rows
            are_codes = all(re.fullmatch("[a-z0-9][a-z0-9_-]*|[A-Z0-9][A-Z0-9_-]*", code) for code in column.codes)
            is_named = column.header.casefold() != "source" or {"crm", "erp"} & set(map(str.lower, column.codes))
            if "publisher" in column.hints and has_key and is_few and are_codes and is_named:
                return position
        return None
