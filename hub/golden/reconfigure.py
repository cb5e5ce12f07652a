"""What a changed configuration means for the domains that hold data."""

from typing import Any

from django.conf import settings

from hub.config.document import Configuration
from hub.config.steps import Python
from hub.errors import unknown
from hub.golden.scope import Scope
from hub.golden.tasks import submit_upkeep
from hub.models import Batch, InitialLoad, Link, Location

_WITHOUT_BEARING: dict[str, Any] = {
    # New thresholds reach the stored records by a rematch, which can be previewed and undone.
    "link_from": True,
    "review_from": True,
    "checks": True,
    "fields": {"__all__": {"help"}},
    "publishers": {"__all__": {"push", "push_limit"}},
}
"""The settings of a domain that can change without certifying it again."""


def domains_changed(location: Location, old: Configuration, new: Configuration, actor: str) -> list[Batch]:
    """Certify each changed domain again. A domain or field that is left out keeps its data, for when it returns."""
    batches = []
    for name in (name for name in new.all_entities if name in new.domains):
        scope = Scope(location, new, name)
        if name in old.domains and _bearing_on(old, name) == _bearing_on(new, name) and _keeps_checks(old, new, name):
            continue
        for step in scope.domain.steps:
            if isinstance(step, Python) and step.name not in settings.ASSAY_STEPS:
                raise unknown("Python step", step.name, settings.ASSAY_STEPS)
        if scope.domain.publishers:
            scope.rows(InitialLoad).filter(finished_at=None).exclude(publisher__in=scope.domain.publishers).delete()
        if scope.rows(Link).exists():
            batches.append(submit_upkeep(scope, "recertify", f"Certification of {name} as now configured", actor))
    return batches


def _keeps_checks(old: Configuration, new: Configuration, name: str) -> bool:
    """A new check changes no record, but one that is changed or gone may release some from quarantine."""
    return all(check in new.domains[name].checks for check in old.domains[name].checks)


def _bearing_on(configuration: Configuration, name: str) -> list[Any]:
    domain = configuration.domains[name]
    targets = [configuration.domains[target] for target in domain.references.values()]
    return [
        domain.model_dump(exclude=_WITHOUT_BEARING),
        configuration.location,
        [
            (field.codes, field.min, field.max, field.pattern, field.to_domain)
            for field in configuration.all_entities[name].input.declared
        ],
        [
            (target.default_publisher, {code: each.requests for code, each in target.channels.items()})
            for target in targets
        ],
    ]
