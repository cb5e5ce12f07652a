"""A domain's section of the configuration."""

from collections.abc import Mapping
from typing import Literal, Self

import pydantic
from pydantic import model_validator

from hub.config.addresses import WebAddress
from hub.config.match_rules import LINK_FROM, REVIEW_FROM, Probability, Rule, check_rules
from hub.config.rules import WithRules
from hub.config.steps import Validate
from hub.errors import Refused, unknown
from hub.models import Contribution
from hub.schema.declarations import Codes, FieldDeclaration, FieldName, Name, Plural, Scalar, Section
from hub.schema.entities import KEY, Entity, naming_fields
from hub.schema.plurals import plural_of

Operation = Literal["create", "update", "delete", "reject"]

HUB = "hub"
"""The publisher of what people add in Assay itself. Every domain has it."""


class DomainField(FieldDeclaration):
    survive: Literal["recent", "frequent", "longest", "largest", "smallest"] = pydantic.Field(
        default="recent", description="Which value the golden record takes when publishers of equal rank differ."
    )
    rank: list[Name] = pydantic.Field(
        default=[], description="Publishers, best first. Those that it leaves out come last."
    )


class Publisher(Section):
    channel: bool = pydantic.Field(default=False, description="Tell it of changes to the golden records.")
    multiple_links: bool = pydantic.Field(default=True, description="Several of its records may share a golden record.")
    deletes: bool = pydantic.Field(default=False, description="Its delete ends the golden record for all publishers.")
    requests: list[Operation] = pydantic.Field(
        default=["create", "update", "delete", "reject"], description="What its channel tells it of."
    )
    fields: Literal["all", "changed"] = pydantic.Field(
        default="all", description="Whether an update in its channel has all fields, or only the changed ones."
    )
    codes: dict[str, dict[str, Scalar]] = pydantic.Field(
        default={},
        description="For a field: each of this publisher's own codes, with the hub's value that it stands for.",
    )
    push: WebAddress | None = pydantic.Field(default=None, description="Where its channel's requests are posted.")
    push_limit: int = pydantic.Field(default=1000, ge=1, le=10_000, description="The most requests in one pushed call.")

    @model_validator(mode="after")
    def _check_push(self) -> Self:
        if self.push and not self.channel:
            raise ValueError("`push` sends the requests of a channel, so it needs `channel = true`")
        return self


class Domain(WithRules):
    plural: Plural | None = pydantic.Field(
        default=None, description="Names its list, sheet and file. Default: the English plural."
    )
    fields: dict[FieldName, DomainField] = pydantic.Field(
        min_length=1, description="What each record has, and which publisher's value survives."
    )
    rules: list[Rule] = pydantic.Field(
        default=[], description="Fixed rules for matching. With none, Assay learns from the data what a match is."
    )
    match: Literal["key"] | None = pydantic.Field(default=None, description="With key, matching is off.")
    link_from: Probability = pydantic.Field(
        default=LINK_FROM, description="Records are linked from this probability that they are one thing."
    )
    review_from: Probability = pydantic.Field(
        default=REVIEW_FROM, description="A steward is asked from this probability."
    )
    publishers: dict[Name, Publisher] = pydantic.Field(
        default={}, description="The systems that send its records. With none listed, any code is accepted."
    )
    default_publisher: Name | None = pydantic.Field(
        default=None, description="Whose keys a reference to this domain may use, besides the sender's own."
    )

    def publisher(self, code: str) -> Publisher:
        if not code:
            choice = f": {', '.join(sorted(self.publishers))}" if self.publishers else ""
            message = f"A domain's records need a publisher. Name the system that sends them{choice}."
            raise Refused("unknown_publisher", message)
        if self.publishers and code not in (HUB, *self.publishers):
            raise unknown("publisher", code, self.publishers)
        return self.publishers.get(code) or Publisher()

    @property
    def implied_publisher(self) -> str | None:
        """The publisher of rows that name none, if the domain has only one. Among several, a guess could be wrong."""
        return next(iter(self.publishers)) if len(self.publishers) == 1 else None

    @property
    def channels(self) -> dict[str, Publisher]:
        return {code: publisher for code, publisher in self.publishers.items() if publisher.channel}

    def codes_of(self, field: str) -> dict[str, dict[str, Scalar]]:
        """The table of each publisher that has codes of its own for this field."""
        return {code: publisher.codes[field] for code, publisher in self.publishers.items() if field in publisher.codes}

    @property
    def single_link(self) -> frozenset[str]:
        """The publishers that may have only one record in a golden record."""
        return frozenset(code for code, publisher in self.publishers.items() if not publisher.multiple_links)

    @property
    def references(self) -> dict[str, str]:
        """Each reference field, with the domain that it points at."""
        return {name: field.domain for name, field in self.fields.items() if field.domain}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.match == "key" and self.rules:
            raise ValueError('match = "key" switches matching off; remove it, or the rules')
        if self.review_from > self.link_from:
            raise ValueError(f"review_from ({self.review_from}) cannot be above link_from ({self.link_from})")
        check_rules(self.rules, list(self.fields))
        for code, publisher in self.publishers.items():
            for name, table in publisher.codes.items():
                self._check_codes(code, name, table)
        named = [code for field in self.fields.values() for code in field.rank]
        for code in filter(None, [*named, self.default_publisher]):
            if self.publishers and code not in (HUB, *self.publishers):
                raise ValueError(unknown("publisher", code, self.publishers).message)
        return self

    def _holds_when_stored(self, number: int, step: Validate) -> bool:
        """Whether the step can be checked on a golden record too.

        It cannot if it needs a reference's key as it was sent, which a golden record no longer has.
        """
        sees_keys = any(field.target for name, field in self.fields.items() if name in step.compared_fields)
        return not sees_keys and super()._holds_when_stored(number, step)

    def _check_codes(self, publisher: str, name: str, table: Mapping[str, Scalar]) -> None:
        where = f"the codes of {publisher}"
        if publisher == HUB:
            raise ValueError(f"'{HUB}' uses the hub's own values, so it has no `codes`")
        if name not in self.fields:
            raise ValueError(f"{where}: {unknown('field', name, self.fields).message}")
        if self.fields[name].target:
            raise ValueError(f"{where}: {name} is a reference, which arrives in the publisher's own keys already")
        if not table or any(not code or code != code.strip() or value == "" for code, value in table.items()):
            raise ValueError(f"{where}: {name} needs codes and values that are not empty, without spaces around them")


def describe_domain(name: str, domain: Domain, lists: Mapping[str, Codes]) -> Entity:
    fields = [field.describe(field_name, lists) for field_name, field in domain.fields.items()]
    return Entity(
        name,
        domain.plural or plural_of(name),
        Contribution,
        (KEY, *fields),
        scope_column="domain",
        keyed_by_publisher=True,
        is_certified=True,
        named_by=naming_fields(fields),
        checks=domain.record_checks,
    )
