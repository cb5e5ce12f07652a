"""The function that carries out each action that a task can name."""

from collections.abc import Callable, Mapping

from hub.engine.state import Run
from hub.golden.certification import answers, decisions, duplicates, training
from hub.golden.certification.domain_pass import Certification
from hub.golden.tasks import Task

ACTIONS: dict[str, Callable[..., None]] = {
    action.__name__: action
    for action in (
        *(decisions.link, decisions.link_to_best, decisions.create, decisions.reject),
        *(decisions.merge, decisions.split, decisions.override, decisions.lift, decisions.end),
        *(training.answer, duplicates.merge_pairs, duplicates.dismiss, duplicates.rematch),
        *(decisions.take_keys, decisions.finish_initial_load, decisions.recertify, decisions.refresh),
    )
}


def carry_out(run: Run, certifications: Mapping[str, Certification]) -> None:
    task = Task.of(run.load)
    work = certifications[task.domain]
    ACTIONS[task.action](work, **task.arguments)
    answers.remember_decision(work)
