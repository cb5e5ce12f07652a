"""The sections that files add to a location's configuration."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, model_validator

import hub.config.document
from hub.errors import Refused, unknown
from hub.schema.declarations import Name, Section
from hub.schema.encodings import Encoding
from hub.schema.fields import ATTRIBUTE
from uploads.config.connections import Connection, Export, Webhook
from uploads.config.feeds import Feed
from uploads.headers import target_named


def _as_cell(value: object) -> object:
    """TOML has numbers, dates and booleans where a file has text."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return format(Decimal(repr(value)), "f")
    return value.isoformat() if isinstance(value, date) else value


def _with_dotted_attributes(fields: Any) -> Any:
    """TOML reads `attributes.floors = "Étages"` as a table."""
    if not isinstance(fields, dict) or not isinstance(fields.get("attributes"), dict):
        return fields
    attributes = {ATTRIBUTE + name: rule for name, rule in fields["attributes"].items()}
    return {name: rule for name, rule in fields.items() if name != "attributes"} | attributes


Cell = Annotated[str, BeforeValidator(_as_cell)]
Header = Annotated[str, BeforeValidator(lambda header: str(header) if type(header) is int else header)]
"""A column without a header is known by its number."""
Headers = Header | Annotated[list[Header], pydantic.Field(min_length=1)]


class Rule(Section):
    """Where one field comes from. With neither `column` nor `value`, that is the column of its own name."""

    column: Headers | None = pydantic.Field(default=None, description="The column that is read. Several are joined.")
    value: Cell | None = pydantic.Field(default=None, description="A constant for every row, in place of a column.")
    convert: dict[str, Cell] = pydantic.Field(default={}, description="Each text in the column, with what replaces it.")

    @property
    def headers(self) -> list[str]:
        return [self.column] if isinstance(self.column, str) else self.column or []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.value is not None and (self.column or self.convert):
            raise ValueError("a constant `value` takes no `column` and no `convert`")
        return self


class EntityMapping(Section):
    """How one table becomes one entity."""

    sheet: str | None = pydantic.Field(
        default=None, description="Default: the sheet named for the entity, else the one that has the mapped columns."
    )
    header_row: Annotated[int, pydantic.Field(ge=0, le=10_000)] | None = pydantic.Field(
        default=None,
        description="The header's line, if it is not found. With 0 there is none: columns are 1, 2 and so on.",
    )
    encoding: Encoding | None = pydantic.Field(default=None, description="Of a text file, such as cp1251.")
    date_order: Literal["dmy", "mdy"] | None = pydantic.Field(
        default=None, description="Settles 03/04/2026 where the file does not: dmy is 3 April."
    )
    decimal_mark: Literal[".", ","] | None = pydantic.Field(
        default=None, description="Settles 1,234 where the file does not."
    )
    missing: list[Cell] = pydantic.Field(
        default=[], description="Texts that leave the stored value alone, such as Not Available."
    )
    ignore: list[Header] = pydantic.Field(default=[], description="Columns that are not read.")
    other_columns: Literal["keep", "ignore"] | None = pydantic.Field(
        default=None,
        description="Whether unmapped columns become attributes. By default they do, for the table's last entity.",
    )
    blank: Literal["clear", "keep"] = pydantic.Field(
        default="clear", description="What an empty cell does to the stored value."
    )
    repeats: Literal["reject", "last"] = pydantic.Field(
        default="reject", description="What becomes of rows that share a key and differ."
    )
    only: Literal["create", "update"] | None = pydantic.Field(
        default=None, description="Reject the rows that would do anything else."
    )
    fields: Annotated[dict[str, Headers | Rule], BeforeValidator(_with_dotted_attributes)] = pydantic.Field(
        default={}, description="Where each field comes from. Other columns are matched by their header."
    )

    @property
    def rules(self) -> dict[str, Rule]:
        return {name: rule if isinstance(rule, Rule) else Rule(column=rule) for name, rule in self.fields.items()}

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


Mapping = dict[str, EntityMapping]
"""A mapping has one table of settings for each entity, under the entity's name."""


class Configuration(hub.config.document.Configuration):
    mappings: dict[Name, Mapping] = pydantic.Field(
        default={}, description="How a supplier's sheets and columns become entities and fields."
    )
    feeds: dict[Name, Feed] = pydantic.Field(
        default={}, description="Full files that keep arriving, of which only the differences are loaded."
    )
    connections: dict[Name, Connection] = pydantic.Field(
        default={}, description="Folders on other systems, reached by SFTP, HTTPS or S3."
    )
    webhooks: dict[Name, Webhook] = pydantic.Field(
        default={}, description="Addresses that are told of batches, late feeds and changed records."
    )
    exports: dict[Name, Export] = pydantic.Field(
        default={}, description="Files that are written to a connection on a schedule."
    )

    def mapping(self, name: str) -> Mapping:
        if name not in self.mappings:
            raise unknown("mapping", name, self.mappings)
        return self.mappings[name]

    def connection(self, name: str) -> Connection:
        if name not in self.connections:
            raise unknown("connection", name, self.connections)
        return self.connections[name]

    def check_mapping(self, mapping: Mapping) -> None:
        if not mapping:
            raise Refused("bad_mapping", "The mapping names no entity.")
        for name, entity_mapping in mapping.items():
            if name not in self.all_entities:
                raise unknown("entity", name, self.all_entities)
            targets = [target_named(self.all_entities[name], field) for field in entity_mapping.fields]
            if twice := next((target for target in targets if targets.count(target) > 1), None):
                raise Refused("bad_mapping", f"The {name}'s field '{twice}' is mapped twice. Keep one.")

    @model_validator(mode="after")
    def _check_mappings(self) -> Self:
        for name, mapping in self.mappings.items():
            try:
                self.check_mapping(mapping)
            except Refused as refusal:
                raise ValueError(f"mapping '{name}': {refusal.message}") from None
        _check_feeds(self)
        _check_webhooks_and_exports(self)
        return self


def with_mappings(configuration: hub.config.document.Configuration) -> Configuration:
    """A location's configuration, as the class that the setting ASSAY_CONFIGURATION makes it."""
    assert isinstance(configuration, Configuration)
    return configuration


def _check_webhooks_and_exports(configuration: Configuration) -> None:
    try:
        for name, webhook in configuration.webhooks.items():
            table = f"webhook '{name}'"
            for entity in webhook.entities or ():
                configuration.entity(entity)
        for name, export in configuration.exports.items():
            table = f"export '{name}'"
            configuration.entity(export.entity)
            configuration.connection(export.connection)
    except Refused as refusal:
        raise ValueError(f"{table}: {refusal.message}") from None


def _check_feeds(configuration: Configuration) -> None:
    paths: dict[str, str] = {}
    for name, feed in configuration.feeds.items():
        try:
            _check_feed(configuration, feed)
        except Refused as refusal:
            raise ValueError(f"feed '{name}': {refusal.message}") from None
        if feed.path and not feed.connection and paths.setdefault(feed.path, name) != name:
            raise ValueError(f"the feeds '{paths[feed.path]}' and '{name}' would take each other's files")


def _check_feed(configuration: Configuration, feed: Feed) -> None:
    entity = configuration.entity(feed.entity)
    if feed.connection:
        scheme = configuration.connection(feed.connection).scheme
        if not feed.path:
            raise Refused("bad_feed", "Give the file's `path` below the connection's url.")
        if scheme in ("http", "https") and "*" in feed.path:
            raise Refused("bad_feed", "A web server does not list its files, so the `path` cannot have a *.")
    if feed.mapping and entity.name not in configuration.mapping(feed.mapping):
        raise Refused("bad_feed", f"The mapping '{feed.mapping}' says nothing of {entity.plural}.")
    if feed.job and entity.name not in configuration.entities_of(feed.job):
        raise Refused("bad_feed", f"The job '{feed.job}' takes no {entity.plural}.")
    if entity.keyed_by_publisher and not feed.publisher:
        raise Refused("bad_feed", f"A feed of {entity.plural} needs a `publisher`.")
