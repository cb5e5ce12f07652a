"""Settings: the editor of a location's configuration, and its earlier versions."""

import re
from difflib import unified_diff

from django.contrib.messages import WARNING
from django.http import HttpResponse

from hub.errors import NotFound, Refused
from hub.models import ConfigurationVersion
from hub.upkeep.configure import InvalidConfiguration, check, configure, show
from portal.access.accounts import audit
from portal.admin.paging import number
from portal.admin.site import Visit, page
from portal.admin.wording import counted
from portal.models import Role

VERSIONS_SHOWN = 30
_KEY = re.compile(r'"([^"]*)"|([\w-]+)')


@page("settings/", get=Role.ADMIN, post=Role.ADMIN)
def settings(visit: Visit) -> HttpResponse:
    versions = ConfigurationVersion.objects.of(visit.location).order_by("-version")
    version, current = visit.configuration.version, show(visit.location)
    text, problems = current, []
    if visit.posted is not None:
        text = visit.posted.get("text", "").replace("\r\n", "\n")
        try:
            check(visit.location, text, replace=True)
            if visit.posted.get("version") != str(version):
                visit.say(
                    "Someone changed the configuration while you were editing. The comparison is with theirs.", WARNING
                )
            elif "save" in visit.posted:
                return _save(visit, text)
        except InvalidConfiguration as invalid:
            problems = [
                (_line_of(text, problem.path, problem.message), problem.path, problem.message)
                for problem in invalid.problems
            ]
        except Refused as refused:
            problems = [(None, "", refused.message)]
    elif visit.query("version"):
        earlier = versions.filter(version=number(visit.query("version"))).first()
        if earlier is None:
            raise NotFound("unknown_version", f"The configuration has no version {visit.query('version')}.")
        text = earlier.text
    return visit.render(
        "settings/configuration",
        "Settings",
        text=text,
        lines=range(1, max(text.count("\n") + 2, 20) + 1),
        problems=problems,
        faulty={line for line, _, _ in problems},
        checked=visit.posted is not None and not problems,
        difference=list(unified_diff(current.splitlines(), text.splitlines(), n=2, lineterm=""))[3:],
        version=version,
        versions=versions.defer("text")[:VERSIONS_SHOWN],
    )


def _save(visit: Visit, text: str) -> HttpResponse:
    configured = configure(visit.location, text, visit.actor, replace=True)
    audit(
        visit.location.tenant,
        visit.actor,
        f"Saved version {configured.version} of the configuration of {visit.location}",
    )
    certifying = f" It started {counted(len(configured.batches), 'batch')}." if configured.batches else ""
    visit.say(f"Version {configured.version} is in force.{certifying}")
    return visit.redirect("settings")


def _line_of(text: str, path: str, message: str) -> int | None:
    """The line that a syntax error names, or else the first that sets the longest part of the path."""
    if named := re.search(r"at line (\d+)", message):
        return int(named[1])
    wanted = [key for key in _keys(path) if not key.isdigit()]
    table: list[str] = []
    best, depth = None, 0
    for position, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("["):
            keys = table = _keys(line.partition("]")[0])
        elif "=" in line and not line.startswith("#"):
            keys = table + _keys(line.partition("=")[0])
        else:
            continue
        shared = min(len(keys), len(wanted))
        if shared > depth and keys[:shared] == wanted[:shared]:
            best, depth = position, shared
    return best


def _keys(dotted: str) -> list[str]:
    return [quoted or bare for quoted, bare in _KEY.findall(dotted)]
