import re

from hub.config.document import get_configuration
from portal.access.accounts import find_token

BRUSSELS = '[location]\r\ntime_zone = "Europe/Brussels"\r\n'


def test_the_editor_shows_the_change_before_it_saves(pages_of, location):
    pages = pages_of("admin")
    checked = pages.open("settings/", {"text": BRUSSELS, "version": 0})
    assert '<ins>+time_zone = "Europe/Brussels"</ins>' in checked.words
    assert get_configuration(location).version == 0
    pages.open("settings/", {"text": BRUSSELS, "version": 0, "save": ""})
    pages.open("settings/", {"text": "", "version": 1, "save": ""})
    assert get_configuration(location).location.time_zone == "UTC"
    assert "Europe/Brussels" in pages.open("settings/?version=1").context["text"]
    assert "version 2 of the configuration" in pages.open("settings/log/").words


def test_each_error_is_put_on_its_line(pages_of):
    pages = pages_of("admin")
    text = '# A note\n[location]\ntime_zone = "Mars"\n\n[jobs.nightly]\nstrict = true\nqeue = "x"\n'
    assert pages.open("settings/", {"text": text, "version": 0, "save": ""}).context["faulty"] == {3, 7}
    assert pages.open("settings/", {"text": "\n[location\n", "version": 0}).context["faulty"] == {2}


def test_a_save_does_not_silently_replace_someone_elses(pages_of, location, configure):
    configure("[jobs.default]\nstrict = true")
    answer = pages_of("admin").open("settings/", {"text": BRUSSELS, "version": 0, "save": ""})
    assert "<del>-strict = true</del>" in answer.words
    assert get_configuration(location).job("default").strict


def test_a_token_is_shown_once_and_can_be_revoked(pages_of):
    pages = pages_of("admin")
    secret = re.search(r"assay_\w+", pages.open("settings/tokens/", {"name": "etl", "role": "viewer"}).words)[0]
    assert find_token(secret).role == "viewer"
    assert secret not in pages.open("settings/tokens/").words
    pages.open("settings/tokens/revoke/?name=etl", {})
    assert find_token(secret) is None


def test_a_changed_or_removed_role_holds_at_once(pages_of):
    admin, member = pages_of("admin"), pages_of("publisher")
    admin.open(f"settings/accounts/role/?account={member.account}", {"role": "viewer"})
    assert member.open("upload/").status_code == 403
    admin.open(f"settings/accounts/remove/?account={member.account}", {})
    assert member.open("").status_code == 404
    assert "have no role in any tenant" in member.open("/").words


def test_the_last_admin_stays(pages_of):
    admin = pages_of("admin")
    assert "is the only admin" in admin.open(f"settings/accounts/remove/?account={admin.account}", {}).words
    assert (
        "is the only admin" in admin.open(f"settings/accounts/role/?account={admin.account}", {"role": "viewer"}).words
    )


def test_another_tenants_account_is_out_of_reach(pages_of, new_location):
    stranger = pages_of("viewer", new_location()).account
    assert pages_of("admin").open(f"settings/accounts/role/?account={stranger}", {"role": "admin"}).status_code == 404
