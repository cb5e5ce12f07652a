"""Every URL of the project, with every role, with none, with a role for other entities, and from another tenant."""

import json
import re
from collections import defaultdict
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve, reverse

from hub.models import Batch, Load, QueueGate
from portal.access.accounts import create_account, create_token
from portal.models import UNLIMITED, AuditEntry, Limit
from tests.portal.access import browser, rest
from tests.portal.access.objects import Objects
from tests.portal.access.rows import ADMIN, ANYONE, ROLES, SIGNED_IN, SUPERUSER

ROWS = [*rest.ROWS, *browser.ROWS]
NAME = re.compile(r"\{(\w+)\}")

DATA = re.compile(rb"BRU-01|sites\.csv|Acme|estate|customer|Batch \d|\"batch\": ?\d")
"""What gives away the objects of the tables, none of which has to do with events."""


class Names(dict):
    """Makes each object once, when it is first named."""

    def __init__(self, objects):
        self.objects = objects

    def __missing__(self, name):
        return self.setdefault(name, getattr(self.objects, name))

    def fill(self, value):
        if isinstance(value, dict):
            return {name: self.fill(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.fill(inner) for inner in value]
        if isinstance(value, tuple):
            return SimpleUploadedFile(value[0], value[1].encode())
        return NAME.sub(lambda found: str(self[found[1]]), value) if isinstance(value, str) else value


class Caller:
    """With a token for REST, and an account for the browser."""

    def __init__(self, location=None, role=None, limit=UNLIMITED):
        self.role, self.token, self.account = role, None, None
        if role in ROLES:
            self.token = create_token(location, role, actor="test", limit=limit)[1]
        if role:
            name, is_superuser = f"{location.tenant}-{role}" + "-limited" * bool(limit), role == SUPERUSER
            self.account = create_account(
                location.tenant,
                name,
                ADMIN if is_superuser else role,
                None,
                actor="test",
                superuser=is_superuser,
                limit=limit,
            )
        self.client = Client()

    def send(self, row, names):
        path, data = names.fill(row.path), names.fill(row.data or {})
        options = {"headers": {"Host": "localhost"}}
        if not is_rest(row):
            if self.account and "_auth_user_id" not in self.client.session:
                self.client.force_login(self.account)
        elif self.token:
            options["headers"]["Authorization"] = f"Bearer {self.token}"
        if row.method == "GET":
            response = self.client.get(path, **options)
        elif is_rest(row) and "file" not in data:
            response = self.client.post(path, json.dumps(data), "application/json", **options)
        else:
            response = self.client.post(path, data, **options)
        response.whole = response.getvalue()
        response.body = response.whole[:500]
        return response


def is_rest(row):
    return row.path.startswith("/api/")


@pytest.fixture(scope="module")
def ours(new_location):
    return Objects(new_location())


@pytest.fixture(scope="module")
def theirs(new_location):
    return Objects(new_location())


@pytest.fixture(scope="module")
def members(ours):
    """From the least role to the highest."""
    return [Caller(ours.location, role) for role in (*ROLES, SUPERUSER)]


@pytest.fixture(scope="module")
def stranger(theirs):
    return Caller(theirs.location, ADMIN)


@pytest.fixture(scope="module")
def limited(ours):
    return Caller(ours.location, ADMIN, Limit(("event",)))


def limits_itself(row, names):
    view = resolve(urlsplit(names.fill(row.path)).path).func
    return view.view_class.operations[row.method].limits_itself if is_rest(row) else view.limits_itself


@pytest.fixture(autouse=True)
def resumed_queues(ours):
    yield
    QueueGate.objects.filter(queue__location=ours.location).update(paused=False)


def written(*locations):
    return [
        list(Load.unscoped.filter(location__in=locations).order_by("pk").values_list("status")),
        list(Batch.unscoped.filter(location__in=locations).order_by("pk").values_list("status")),
        AuditEntry.objects.filter(tenant__locations__in=locations).count(),
    ]


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_each_caller_is_let_in_or_turned_away(row, ours, theirs, members, stranger, limited, settings):
    settings.ASSAY_MAX_WAITING = 0  # No worker runs, so a page would wait for its batch in vain.
    ranks = [member.role for member in members]
    members = members[: len(ROLES)] if is_rest(row) else members
    least = ranks.index(row.least) if row.least in ranks else 0
    names = Names(ours)
    names.fill([row.path, row.data])
    before = written(ours.location, theirs.location)

    allowed = members[least:]
    if row.least == ANYONE:
        allowed = [Caller(), stranger, *allowed]
    else:
        anonymous = Caller().send(row, names)
        if is_rest(row):
            assert anonymous.status_code == 401
        else:
            assert (anonymous.status_code, urlsplit(anonymous.url).path) == (302, reverse("account_login"))
    if row.least == SIGNED_IN:
        allowed = [stranger, *allowed]
    elif row.least != ANYONE:
        assert stranger.send(row, names).status_code == 404
        if any(isinstance(names[name], int) for name in NAME.findall(row.path)):
            # Our ids, at an address of their own location.
            trespass = Names(ours)
            trespass.update(names, location=theirs.location)
            assert stranger.send(row, trespass).status_code == 404
    for member in members[:least]:
        assert member.send(row, names).status_code == (404 if row.least == SUPERUSER else 403), member.role
    is_open = row.least not in ROLES or limits_itself(row, names)
    if not is_open:
        assert limited.send(row, names).status_code in (403, 404)
    assert written(ours.location, theirs.location) == before
    if is_open and row.least in ROLES and row.method == "GET":
        assert ours.batch and ours.feed and ours.golden
        response = limited.send(row, names)
        assert response.status_code < 400 and not DATA.findall(response.whole)

    for caller in allowed:
        response = caller.send(row, names)
        expected = row.status if isinstance(row.status, tuple) else (row.status,)
        assert response.status_code in expected, (caller.role, response.body)
        names = Names(ours)


def routes(patterns, prefix=""):
    for pattern in patterns:
        route = URLResolver._join_route(prefix, str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route, pattern.callback


def test_every_url_has_a_row(ours):
    covered, names = defaultdict(set), Names(ours)
    for row in ROWS:
        covered[resolve(urlsplit(names.fill(row.path)).path).route].add(row.method)
    missing = []
    for route, view in routes(get_resolver().url_patterns):
        # A view with a role for each method needs a row for each.
        per_method = getattr(getattr(view, "view_class", None), "operations", None) or getattr(view, "roles", ())
        methods = set(per_method) & {"GET", "POST"}
        if not covered[route] or methods - covered[route]:
            missing.append((route, sorted(methods - covered[route])))
    assert missing == []
