"""What a batch's report and preview say of a domain, besides its contributions."""

import json
from typing import get_args

from psycopg.sql import SQL, Composable, Identifier, Literal

from hub.batches.report import FIRST_LINKS, GOLDEN_COUNTS
from hub.config.domains import Operation
from hub.db.statements import Statements, execute
from hub.engine.effects import Effects
from hub.golden.certification.domain_pass import Certification, FirstIds
from hub.golden.channels.requests import rendered
from hub.golden.reading import history

statements = Statements(__file__)

MANY_DUPLICATES, MANY_DUPLICATES_SHARE = 20, 0.02
"""A report suggests tuning if there are this many likely duplicates, and they are this share of its rows."""


def count_goldens(work: Certification, last: FirstIds, effects: Effects) -> None:
    """Add to the report what became of the golden records, of the first rows and of malformed values."""
    counts = dict.fromkeys(GOLDEN_COUNTS, 0)
    if work.size:
        found = work.sql("count_goldens", {"last_link": last.link, "last_golden": last.golden}).fetchone()
        counts = dict(zip(GOLDEN_COUNTS, found, strict=True))
    effects.extras.setdefault("golden", {})[work.scope.name] = counts
    if work.input and (sent := work.sql("list_sent_links", {"first": FIRST_LINKS}, input=work.input.name).fetchall()):
        effects.extras.setdefault("links", []).extend(id for (id,) in sent)
    if counts["ended"]:
        _warn_of_ended(work)
    if work.input:
        _warn_of_duplicates(work)
    if work.dropped:
        effects.extras.setdefault("dropped", {})[work.scope.name] = work.dropped


def show(work: Certification, last: FirstIds, effects: Effects) -> None:
    """Add the counts of requests, and the changes that a preview lists. `last` was drawn after the batch's own ids."""
    run, scope = work.run, work.scope
    made = SQL("SELECT * FROM hub_request WHERE id BETWEEN {} AND {} AND (location_id = {} AND domain = {}) IS TRUE")
    requests = made.format(work.first.request, last.request, scope.location.pk, scope.name)
    if scope.domain.channels:
        effects.extras.setdefault("requests", {})[scope.name] = _count_requests(work, requests)
    if run.may_list_changes:
        _list(work, last, requests, effects)


def _warn_of_duplicates(work: Certification) -> None:
    name, count = work.scope.name, work.likely_unlinked
    if count >= max(MANY_DUPLICATES, MANY_DUPLICATES_SHARE * work.upserted.counts[name].rows):
        message = (
            f"{count:,} records look like duplicates of others, but not surely enough to be linked. Answer some pairs "
            f"under Matching in the portal (or at training/{name}), or lower the domain's link_from. Then "
            f"`assay rematch {name} --preview` shows what would be linked and merged. No golden id is lost."
        )
        work.run.note("warning", "likely_duplicates", message, entity=name)


def _warn_of_ended(work: Certification) -> None:
    referring = [
        {"domain": mate.name, "plural": mate.entity.plural, "field": field}
        for mate in work.scope.queue_mates
        for field, target in mate.domain.references.items()
        if target == work.scope.name
    ]
    work.sql("report_ended", {"referring": json.dumps(referring)})


def _count_requests(work: Certification, requests: Composable) -> dict[str, dict[str, int]]:
    counts = {
        code: dict.fromkeys(get_args(Operation), 0) | {"withdrawn": work.withdrawn[code]}
        for code in work.scope.domain.channels
    }
    query = SQL("SELECT publisher, operation, count(*) FROM ({}) AS made GROUP BY 1, 2").format(requests)
    for code, operation, count in execute(query):
        counts[code][operation] = count
    return counts


def _list(work: Certification, last: FirstIds, requests: Composable, effects: Effects) -> None:
    run, scope = work.run, work.scope
    shown = Identifier(f"certify_shown_{len(work.upserted.also_listed) + len(effects.also_listed)}")
    changes = (
        history.regrouped(run.batch, scope.entity, kind, (work.first.link, last.link), work.first.golden)
        for kind in history.operations_of(scope.entity)
    )
    statements.run("keep_shown", shown=shown, changes=SQL(" UNION ALL ").join(changes))
    # Requests are left out of the digest. Otherwise a publisher that reads its channel would make a preview stale.
    effects.also_shown.append(statements.run("digest", shown=shown).fetchone()[0])
    effects.also_listed += [
        SQL("TABLE {}").format(shown),
        statements.compose("shown_requests", domain=Literal(scope.name), rendered=rendered(scope, requests)),
    ]
