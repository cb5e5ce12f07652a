"""Settings: the editor of a location's configuration, and its earlier versions."""

import re

from django.contrib.messages import WARNING
from django.http import HttpResponse

from hub.config.problems import InvalidConfiguration
from hub.errors import NotFound, Refused
from hub.models import ConfigurationVersion
from hub.upkeep.configuration_preview import preview_configuration
from hub.upkeep.configure import show
from portal.admin.paging import number
from portal.admin.setup.saving import CHANGED_MEANWHILE, save
from portal.admin.site import Visit, page
from portal.models import Role

VERSIONS_SHOWN = 30
_KEY = re.compile(r'"([^"]*)"|([\w-]+)')


@page("settings/", get=Role.ADMIN, post=Role.ADMIN)
def settings(visit: Visit) -> HttpResponse:
    versions = ConfigurationVersion.objects.of(visit.location).order_by("-version")
    version, current = visit.configuration.version, show(visit.location)
    text, problems, preview = current, [], None
    if visit.posted is not None:
        text = visit.posted.get("text", "").replace("\r\n", "\n")
        try:
            is_current = visit.posted.get("version") == str(version)
            if is_current and "save" in visit.posted:
                save(visit, text)
                return visit.redirect("settings")
            preview = preview_configuration(visit.location, text, visit.actor, replace=True)
            if not is_current:
                visit.say(CHANGED_MEANWHILE, WARNING)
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
        preview=preview,
        version=version,
        versions=versions.defer("text")[:VERSIONS_SHOWN],
    )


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
