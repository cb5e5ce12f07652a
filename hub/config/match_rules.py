"""The rules and thresholds of matching, as a domain's configuration gives them."""

from collections.abc import Collection, Iterable
from typing import Annotated, Self

from pydantic import Field, model_validator

from hub.schema.declarations import FieldName, Section

Probability = Annotated[float, Field(gt=0, le=1)]

LINK_FROM = 0.8
"""By default, a pair is linked from this probability."""
REVIEW_FROM = 0.2
"""By default, a steward is asked from this probability. It is low, since a duplicate golden record is hard to mend."""


class Rule(Section):
    exact: list[FieldName] = Field(default=[], description="The fields that must be equal.")
    similar: dict[FieldName, Annotated[float, Field(ge=0.5, le=1)]] = Field(
        default={}, description="The fields that must be alike, each with how much: from 0.5 to 1."
    )
    max_shared: Annotated[int, Field(ge=2)] = Field(
        default=1000,
        description="A value that more records share is a placeholder, such as none@example.com, and matches nothing.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.fields:
            raise ValueError("a rule needs `exact` or `similar` fields")
        if len(set(self.fields)) < len(self.fields):
            raise ValueError("a rule names each field once")
        return self

    @property
    def fields(self) -> list[str]:
        return [*self.exact, *self.similar]


def check_rules(rules: Iterable[Rule], field_names: Collection[str]) -> None:
    for number, rule in enumerate(rules, 1):
        for name in rule.fields:
            if name not in field_names:
                raise ValueError(
                    f"rule {number} names '{name}', which is no field of this domain ({', '.join(field_names)})"
                )
