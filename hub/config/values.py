"""Checks that each value which a new configuration names is valid for its field, so that a typing error is refused.

That needs Polars, so it is kept apart from the code that merely loads a stored configuration.
"""

from collections.abc import Iterator

from hub.config.document import Configuration
from hub.config.steps import Default, Lookup
from hub.schema.declarations import Scalar
from hub.schema.entities import Entity


def unfit_values(configuration: Configuration) -> Iterator[tuple[str, str]]:
    """The path of each value that its field would reject, and why."""
    for entity in configuration.all_entities.values():
        section = "domains" if entity.input.is_certified else "entities"
        for path, name, value in _named_values(configuration, entity):
            from hub.schema.values.checks import constant  # Late, because it imports Polars.

            for message in constant(entity.field[name], value).faults["message"]:
                yield f"{section}.{entity.name}.{path}", message


def _named_values(configuration: Configuration, entity: Entity) -> Iterator[tuple[str, str, Scalar]]:
    rules = configuration.rules_of(entity.name)
    for check in rules.checks:
        yield from ((f"checks.{check.name}", name, value) for name, value in check.constants())
    if domain := configuration.domains.get(entity.name):
        for code, publisher in domain.publishers.items():
            for name, table in publisher.codes.items():
                yield from ((f"publishers.{code}.codes.{name}", name, value) for value in table.values())
        return
    for number, step in enumerate(rules.steps):
        is_last = all(
            later.fields[0] != step.fields[0] for later in rules.steps[number + 1 :] if later.do != "validate"
        )
        if is_last and isinstance(step, Default | Lookup):
            values = [step.value] if isinstance(step, Default) else dict.fromkeys(step.table.values())
            yield from ((f"steps.{number}", step.field, value) for value in values)
