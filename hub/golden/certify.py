"""The last step of a batch that bears on a domain."""

from psycopg.sql import SQL, Identifier, Literal

from hub.engine.context import Run
from hub.golden import history
from hub.golden.certification import Certification, FirstIds
from hub.golden.decisions import carry_out
from hub.golden.requests import rendered
from hub.golden.scope import Scope, statements
from hub.golden.tasks import KIND
from hub.sql import execute

ANALYSED_FROM = 10_000
"""After a batch of this size the next one should not be planned on the statistics of a small table."""


def certify(run: Run) -> None:
    any_domain = next(name for name, entity in run.entities.items() if entity.is_domain)
    scopes = Scope(run.location, run.configuration, any_domain).queue_mates
    has_input = any(scope.name in run.inputs for scope in scopes)
    undoes_domain = run.batch.undoes is not None and history.LINK_IDS in run.batch.undoes.created_ids
    if has_input or undoes_domain or run.load.kind == KIND:
        with scopes[0].locked():
            _certify(run, scopes)


def _certify(run: Run, scopes: list[Scope]) -> None:
    statements.run("begin", run.values)
    first = FirstIds(*statements.run("first_ids").fetchone())
    certifications = {scope.name: Certification(run, scope, first) for scope in scopes}
    if run.batch.undoes_id:
        _take_back(run, run.batch.undoes_id)
    elif run.load.kind == KIND:
        carry_out(run, certifications)
    for certification in certifications.values():
        certification.certify()
    last = FirstIds(*statements.run("first_ids").fetchone())
    execute("SELECT set_config('assay.certifying', '', true)")
    run.created_ids[history.LINK_IDS] = (first.link, last.link)
    worked = [certification for certification in certifications.values() if certification.size]
    for certification in worked:
        _show(run, certification, last)
    if sum(certification.size for certification in worked) >= ANALYSED_FROM:
        statements.run("analyse")


def _take_back(run: Run, undone: int) -> None:
    links, goldens = (history.versions(run.location, kind, undone) for kind in ("link", "golden"))
    statements.run("take_back", run.values, faults=run.faults, links=links, goldens=goldens)
    statements.run("follow_merges", {"reason": None})


def _show(run: Run, certification: Certification, last: FirstIds) -> None:
    """Count the requests in the report, and list what a preview shows besides the contributions."""
    scope, first = certification.scope, certification.first
    made = SQL(
        "SELECT * FROM hub_request WHERE id BETWEEN {} AND {} AND (location_id = {} AND domain = {}) IS TRUE"
    ).format(*map(Literal, (first.request, last.request, scope.location.pk, scope.name)))
    counts = {code: dict.fromkeys(("create", "update", "delete", "reject"), 0) for code in scope.domain.channels}
    for code, operation, count in execute(
        SQL("SELECT publisher, operation, count(*) FROM ({}) AS made GROUP BY 1, 2").format(made)
    ):
        counts[code][operation] = count
    if counts:
        report = {code: {**counted, "withdrawn": certification.withdrawn[code]} for code, counted in counts.items()}
        run.extras.setdefault("requests", {})[scope.name] = report
    if run.preview or run.holds or run.batch.approves_id or run.job.approval:
        shown = Identifier(f"certify_shown_{len(run.also_listed)}")
        changes = (
            history.regrouped(run.batch, scope.entity, kind, (first.link, last.link), first.golden)
            for kind in history.OPERATIONS
        )
        statements.run("keep_shown", shown=shown, changes=SQL(" UNION ALL ").join(changes))
        # Requests stay out of the digest: a publisher that reads its channel makes no preview stale.
        run.also_shown.append(statements.run("digest", shown=shown).fetchone()[0])
        run.also_listed.append(SQL("TABLE {}").format(shown))
        run.also_listed.append(
            statements.compose("shown_requests", domain=Literal(scope.name), rendered=rendered(scope, made))
        )
