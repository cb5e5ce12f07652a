import json

import pytest

from hub.upkeep.configure import show
from portal.models import AuditEntry
from tests.partners import SIGNING_SECRET
from tests.uploads.connections.helpers import refusal
from uploads.connections.secrets import encrypt_again, encryption_key, read_secrets, set_secret
from uploads.models import Secret

NAME = "connections.partner"


def test_the_command_stores_a_secret_that_nothing_shows(assay, location, new_location, connect):
    connect("sftp://assay@files.example/out")
    stored = assay("secret", "set", NAME, "--location", location, input=" pass word \n")
    listed = assay("secret", "list", "--json", "--location", location)
    assert [(each["name"], each["used"]) for each in json.loads(listed.stdout)] == [(NAME, True)]
    kept = [*Secret.objects.of(location).values(), *AuditEntry.objects.filter(tenant=location.tenant).values()]
    assert "pass word" not in str([stored.stdout, stored.stderr, listed.stdout, show(location), kept])
    assert (read_secrets(location, NAME), read_secrets(new_location(), NAME)) == ([" pass word "], [])


@pytest.mark.parametrize(
    ("name", "value"),
    [("partner", "x"), (NAME, "\n"), (NAME, "a\0"), ("webhooks.ops", "password"), ("webhooks.ops", "whsec_c2hvcnQ=")],
)
def test_a_wrong_name_or_form_is_refused(location, name, value):
    assert refusal(set_secret, location, name, value).code.startswith("bad_secret")


def test_under_another_key_a_secret_says_so_until_it_is_encrypted_again(location, settings):
    key, name = settings.SECRET_KEY, "webhooks.ops"
    settings.SECRET_KEY = "earlier"
    set_secret(location, name, SIGNING_SECRET)
    settings.SECRET_KEY = key
    assert refusal(read_secrets, location, name).code == "unreadable_secret"
    encrypt_again([encryption_key("earlier")])
    assert read_secrets(location, name) == [SIGNING_SECRET]


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('[connections.a]\nurl = "sftp://u:hunter2@host/"', "cannot hold credentials"),
        ('[webhooks.a]\nurl = "https://hunter2@host/"', "cannot hold credentials"),
        ('[connections.a]\nurl = "file:///etc"', "begins with sftp://"),
        ('[connections.a]\nurl = "sftp://host/"', "name the user"),
        ('[webhooks.a]\nurl = "https://host/"\nentities = ["planet"]', "no entity 'planet'"),
        ('[feeds.a]\nconnection = "b"\npath = "x"\nentity = "site"\nkey = "id"', "no connection 'b'"),
        ('[exports.a]\nconnection = "b"\npath = "../x.csv"\nentity = "site"', "not a path below"),
        ('[exports.a]\nconnection = "b"\npath = "x.csv"\nentity = "site"\nchanges = true', "put {batch}"),
        ('[domains.a]\nfields.n = {}\npublishers.p = { push = "https://host/" }', "needs `channel = true`"),
    ],
)
def test_a_wrong_setting_is_explained_without_quoting_a_password(configure, toml, cause):
    message = refusal(configure, toml).message
    assert cause in message and "hunter2" not in message
