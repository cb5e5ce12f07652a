"""The last step of a batch that bears on a domain."""

from collections.abc import Mapping

from hub.db.statements import Statements, execute
from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.golden.certification.decisions import carry_out
from hub.golden.certification.domain_pass import Certification, FirstIds
from hub.golden.certification.report import show
from hub.golden.reading import history
from hub.golden.scope import Scope
from hub.golden.tasks import KIND

statements = Statements(__file__)

ANALYSED_FROM = 10_000
"""After a batch of this size the next one should not be planned on the statistics of a small table."""


def certify(run: Run, tables: Mapping[str, InputTable], upserted: Effects) -> Effects:
    """`upserted` is what the batch has done so far."""
    any_domain = next(name for name, entity in run.entities.items() if entity.is_certified)
    scopes = Scope(run.location, run.configuration, any_domain).queue_mates
    has_input = any(scope.name in tables for scope in scopes)
    undoes_domain = run.batch.undoes is not None and history.LINK_IDS in run.batch.undoes.created_ids
    if has_input or undoes_domain or run.load.kind == KIND:
        with scopes[0].locked():
            return _certify(run, scopes, tables, upserted)
    return Effects()


def _certify(run: Run, scopes: list[Scope], tables: Mapping[str, InputTable], upserted: Effects) -> Effects:
    statements.run("begin", run.values)
    first = FirstIds(*statements.run("first_ids").fetchone())
    certifications = {
        scope.name: Certification(run, scope, first, tables.get(scope.name), upserted) for scope in scopes
    }
    if run.batch.undoes_id:
        _take_back(run, run.batch.undoes_id)
    elif run.load.kind == KIND:
        carry_out(run, certifications)
    for certification in certifications.values():
        certification.certify()
    last = FirstIds(*statements.run("first_ids").fetchone())
    execute("SELECT set_config('assay.certifying', '', true)")
    effects = sum((each.effects for each in certifications.values()), Effects())
    effects.created_ids[history.LINK_IDS] = (first.link, last.link)
    worked = [certification for certification in certifications.values() if certification.size]
    for certification in worked:
        show(certification, last, effects)
    if sum(certification.size for certification in worked) >= ANALYSED_FROM:
        statements.run("analyse")
    return effects


def _take_back(run: Run, undone: int) -> None:
    links, goldens = (history.versions(run.location, kind, undone) for kind in ("link", "golden"))
    statements.run("take_back", run.values, faults=run.faults, links=links, goldens=goldens)
    statements.run("follow_merges", {"reason": None})
