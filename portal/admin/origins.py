"""Where a golden record's values came from, for its page."""

from typing import Any

from hub.golden.scope import Scope
from hub.golden.stewardship.explain import explain
from hub.golden.survivorship import tied_fields
from portal.admin.site import Visit

COMPARED = 20


def origins(visit: Visit, domain: str, golden_id: int) -> dict[str, Any]:
    """The record's explanation, with its `tied` fields and the links that are `compared` side by side."""
    record = explain(visit.location, domain, golden_id)
    links = record["links"]
    chosen = {(source["publisher"], source["key"]) for field in record["fields"] if (source := field["source"])}
    compared = sorted(links, key=lambda link: (link["publisher"], link["key"]) not in chosen)
    compared = compared[: max(COMPARED, len(chosen))]
    tied = tied_fields(Scope.of(visit.location, domain), golden_id) if len(links) > 1 else set()
    return record | {"compared": [link for link in links if link in compared], "tied": tied}
