import json
import secrets
from datetime import timedelta

import pytest
from django.contrib.auth.models import AnonymousUser
from django.utils import timezone

from hub.errors import Refused
from portal.access import accounts
from portal.models import Role, Token
from tests.portal.access.roles import role_of

PASSWORD = " a long pass phrase "


@pytest.fixture
def name():
    return f"account-{secrets.token_hex(4)}"


def test_each_role_includes_those_before_it():
    assert [role for role in Role if Role.STEWARD.includes(role)] == ["viewer", "publisher", "steward"]


def test_a_role_holds_in_its_own_tenant_only(new_location, name):
    own, other = new_location(), new_location()
    account = accounts.create_account(own.tenant, name, "admin", None, actor="test")
    assert (role_of(account, own.tenant), role_of(account, other.tenant)) == ("admin", None)
    assert list(accounts.locations_of(account)) == [own]

    accounts.remove_role(own.tenant, account, actor="test")
    assert not accounts.locations_of(account)
    assert own.tenant.audit_entries.count() == 3


def test_a_superuser_sees_across_tenants_while_active(new_location, name):
    own, other = new_location(), new_location()
    account = accounts.create_account(own.tenant, name, "admin", None, actor="test", superuser=True)
    assert role_of(account, other.tenant) == "admin"
    account.is_active = False
    for nobody in (account, AnonymousUser()):
        assert role_of(nobody, own.tenant) is None
        assert not accounts.locations_of(nobody)


@pytest.mark.parametrize(
    ("changed", "code"),
    [
        ({"password": ""}, "weak_password"),
        ({"password": "password"}, "weak_password"),
        ({"name": "command line"}, "bad_account"),
        ({"name": "nul\0"}, "bad_account"),
        ({"email": "nowhere"}, "bad_account"),
        ({"role": "owner"}, "unknown_role"),
    ],
)
def test_a_refused_account_leaves_nothing(location, name, changed, code):
    with pytest.raises(Refused) as refusal:
        accounts.create_account(
            location.tenant, **{"name": name, "role": "viewer", "password": None} | changed, actor="test"
        )
    assert refusal.value.code == code
    assert not accounts.Account.objects.filter(username=name).exists()


def test_names_that_differ_only_in_case_are_one_account(location, name):
    accounts.create_account(location.tenant, name, "viewer", None, actor="test")
    with pytest.raises(Refused, match="already exists"):
        accounts.create_account(location.tenant, name.upper(), "viewer", None, actor="test")


def test_the_command_takes_the_password_as_it_is_piped(succeed, location, name):
    arguments = ("create", name, "--role", "steward", "--password-stdin", "--location", location)
    succeed("account", *arguments, input=f"{PASSWORD}\r\n")
    assert accounts.get_account(name).check_password(PASSWORD)
    assert json.loads(succeed("account", "list", "--json", "--location", location)) == [
        {"account": name, "role": "steward"}
    ]


def test_a_superuser_needs_no_role(succeed, location, name):
    succeed("account", "create", name, "--superuser", "--password-stdin", "--location", location, input=PASSWORD)
    assert accounts.get_account(name).is_superuser


def test_a_token_works_until_it_is_revoked_and_is_not_stored(succeed, location):
    (secret,) = succeed("token", "create", "--role", "publisher", "--name", "etl", "--location", location).splitlines()
    token = accounts.find_token(secret)
    assert (token.location, token.role, token.actor) == (location, "publisher", "token etl")
    assert secret[-20:] not in str(Token.objects.of(location).values().get())

    succeed("token", "revoke", "--name", "etl", "--location", location)
    assert accounts.find_token(secret) is None
    accounts.create_token(location, "viewer", name="etl", actor="test")


def test_an_expired_token_does_not_work(location):
    _, secret = accounts.create_token(location, "viewer", actor="test", expires_at=timezone.now() - timedelta(1))
    assert accounts.find_token(secret) is None


def test_a_token_cannot_be_revoked_from_another_location(new_location):
    _, secret = accounts.create_token(new_location(), "viewer", name="etl", actor="test")
    with pytest.raises(Refused):
        accounts.revoke_token(new_location(), "etl", actor="test")
    assert accounts.find_token(secret)


def test_the_log_has_what_commands_do_to_a_location(succeed, location):
    for command in (("maintenance", "on"), ("queue", "pause")):
        succeed(*command, "--location", location)
    assert list(location.tenant.audit_entries.order_by("pk").values_list("actor", "text")) == [
        ("command line", f"Turned maintenance on in {location}"),
        ("command line", f"Paused the queue default of {location}"),
    ]
