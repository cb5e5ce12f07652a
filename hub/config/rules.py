"""The steps and checks that the section of any entity or domain can have."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import pydantic

from hub.config import steps as kinds
from hub.errors import unknown
from hub.schema.checks import Check
from hub.schema.declarations import Section
from hub.schema.entities import Entity


class WithRules(Section):
    steps: list[kinds.Step] = pydantic.Field(
        default=[], description="What is done to the values that arrive, in this order."
    )
    checks: list[Check] = pydantic.Field(default=[], description="What each record must hold.")

    @property
    def record_checks(self) -> tuple[Check, ...]:
        """What a stored record must hold: the checks, and each `validate` step on values that no later step changes."""
        of_steps = (
            Check.model_construct(**{**dict(step), "name": f"step_{number}"})
            for number, step in enumerate(self.steps, 1)
            if isinstance(step, kinds.Validate) and self._holds_when_stored(number, step)
        )
        return (*self.checks, *of_steps)

    def verify_rules(self, entity: Entity) -> None:
        """Raises ValueError unless the steps and checks fit the entity's fields."""
        fields = {name: field for name, field in entity.field.items() if name != "key" or not entity.input.is_certified}
        for number, step in enumerate(self.steps, 1):
            with _named(f"{entity.name}, step {number}"):
                for name in step.fields:
                    if name not in fields:
                        raise ValueError(unknown("field", name, fields).message)
                if isinstance(step, kinds.Validate):
                    step.verify(fields, has_keys=entity.input.is_certified)
                if not entity.input.is_certified:
                    self._verify_plain_step(number, entity)
        for check in self.checks:
            with _named(f"{entity.name}, check '{check.name}'"):
                check.verify(fields)
        for name, count in Counter(check.name for check in self.record_checks).items():
            if count > 1:
                raise ValueError(f"{entity.name} has {count} checks named '{name}'; give each a name of its own")

    def _verify_plain_step(self, number: int, entity: Entity) -> None:
        match self.steps[number - 1]:
            case kinds.Standardise() | kinds.Python() as step:
                raise ValueError(f"`{step.do}` is for domains; here use validate, default, case or lookup")
            case kinds.Validate() if self._is_rewritten_later(number):
                raise ValueError(
                    "it checks the record as it is stored, so put it after the steps that change its fields"
                )
            case kinds.Default(field=name) if entity.field[name].kind in ("key", "reference", "datetime"):
                raise ValueError(f"{name} cannot have a default, as it is a {entity.field[name].kind}")

    def _holds_when_stored(self, number: int, step: kinds.Validate) -> bool:
        return not self._is_rewritten_later(number)

    def _is_rewritten_later(self, number: int) -> bool:
        later = {step.field for step in self.steps[number:] if isinstance(step, kinds.FieldStep)}
        return not later.isdisjoint(self.steps[number - 1].fields)


@contextmanager
def _named(where: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
