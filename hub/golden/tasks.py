"""The loads that bring no rows: a steward's decision, the end of an initial load, a re-certification.

Certification carries them out (`hub.golden.certification.actions`), so that each takes its turn and can be previewed.
"""

from collections.abc import Collection
from typing import Any

from django.db import transaction

from hub.batches.details import Details
from hub.batches.loads import open_load, submit_load
from hub.engine.effects import Effects
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.golden.reading.history import LINK_IDS
from hub.golden.scope import Scope
from hub.models import Batch


class Task(Details):
    kind = "golden"

    domain: str
    action: str
    arguments: dict[str, Any]


KIND = Task.kind


def submit_decision(scope: Scope, action: str, description: str, actor: str, preview: bool, **arguments: Any) -> Batch:
    task = Task(domain=scope.name, action=action, arguments=arguments)
    return _submit(scope, description, actor, task, preview, repair=False)


def submit_upkeep(scope: Scope, action: str, description: str, actor: str, **arguments: Any) -> Batch:
    """Queue a batch that completes something which has already happened, such as an ack or a new configuration.

    It therefore runs in maintenance too, needs no approval and cannot be undone.
    """
    task = Task(domain=scope.name, action=action, arguments=arguments, final=True)
    return _submit(scope, description, actor, task, preview=False, repair=True)


def _submit(scope: Scope, description: str, actor: str, task: Task, preview: bool, repair: bool) -> Batch:
    with transaction.atomic():
        load = open_load(scope.location, task, actor=actor, description=description, repair=repair)
        return submit_load(load, scope.configuration.job_for(scope.name), actor=actor, preview=preview, repair=repair)


def stage(run: Run, staging: Staging) -> Effects:
    name = Scope.of(run.location, Task.of(run.load).domain).name
    # Its entry among the counts names the domain in the report, and gives an undo its job.
    return Effects.counted(name)


def applied(run: Run) -> None:
    # The arguments can hold a person's keys and values. History has those now, so no copy is left for an erase to miss.
    Task.change(run.load, arguments={})


def bears_on_domains(run: Run, inputs: Collection[str]) -> bool:
    """Whether a batch with input for these entities needs certification."""
    undone = run.batch.undoes
    written = [*inputs, *(undone.counts if undone else ())]
    is_undo_of_links = undone is not None and LINK_IDS in undone.created_ids
    domains = {entity.name for entity in run.queue_entities if entity.input.is_certified}
    targets = {field.target for entity in run.queue_entities if entity.name in domains for field in entity.fields}
    return bool(domains) and (run.load.kind == KIND or is_undo_of_links or not (domains | targets).isdisjoint(written))
