"""Who may see each page, and send each form."""

from tests.portal.access.rows import ADMIN, ANYONE, PUBLISHER, SIGNED_IN, STEWARD, SUPERUSER, VIEWER, Row

FILE = {"file": ("sites.csv", "key,name\nFEED-01,Store\n")}


def get(path, least=VIEWER, status=200):
    return Row("GET", "/admin/{location}/" + path, least, status)


def post(path, least, data=None, status=302):
    return Row("POST", "/admin/{location}/" + path, least, status, data)


def sign_in(least, status, *paths):
    return [Row("GET", f"/accounts/{path}", least, status) for path in paths]


ROWS = [
    Row("GET", "/", ANYONE, 302),
    Row("GET", "/admin/", SIGNED_IN, 302),
    get(""),
    get("count/site/"),
    # Uploads
    get("template.xlsx"),
    get("upload/", PUBLISHER),
    post("mappings/{mapping}/remove/", STEWARD),
    post("upload/", PUBLISHER, FILE),
    get("upload/{publishers_file}/", PUBLISHER),
    post("upload/{publishers_file}/", PUBLISHER, {"sheet": "", "entity": "site"}),
    post("upload/{dropped_file}/", STEWARD, {"sheet": "", "entity": "site"}),
    # Batches
    get("batches/"),
    *(get("batches/{batch}/" + part) for part in ("", "progress/", "changes/", "messages/")),
    *(get("batches/{batch}/" + name) for name in ("file", "errors.xlsx", "changes.xlsx")),
    post("batches/{publishers_preview}/approve/", PUBLISHER),
    post("batches/{previewed}/approve/", STEWARD),
    post("batches/{publishers_preview}/discard/", PUBLISHER),
    post("batches/{previewed}/discard/", STEWARD),
    post("batches/{previewed}/decline/", STEWARD, {"reason": "No"}),
    post("batches/{undoable}/undo/", STEWARD),
    post("batches/{queued}/cancel/", ADMIN),
    post("batches/{failed}/again/", ADMIN),
    # Loads and queues
    get("loads/"),
    get("loads/{load}/"),
    post("loads/{open_load}/preview/", STEWARD),
    post("loads/{publishers_file}/cancel/", PUBLISHER),
    post("loads/{open_load}/cancel/", STEWARD),
    get("queues/"),
    post("queues/default/pause/", ADMIN),
    post("queues/default/resume/", ADMIN),
    # Records
    get("records/site/"),
    get("records/site/export/csv"),
    get("records/site/places/"),
    get("records/site/branches/", status=400),
    get("records/site/set/", PUBLISHER),
    post("records/site/set/", PUBLISHER, {"key": "{site}", "set": "city", "to.city": "Ypres"}),
    get("suggest/site/?q=a"),
    get("records/site/record/?key={site}"),
    get("records/site/add/", PUBLISHER),
    post("records/site/add/", PUBLISHER, {"key": "{new_name}"}),
    get("records/site/edit/?key={site}", PUBLISHER),
    post("records/site/edit/?key={site}", PUBLISHER, {"key": "{site}", "initial-key": "{site}", "city": "Mons"}),
    post("records/site/delete/", PUBLISHER, {"key": "{new_name}"}),
    get("records/site/erase/?key={site}", ADMIN),
    post("records/site/erase/?key={spare_site}", ADMIN, {"key": "{spare_site}"}, 200),
    post("files/delete/", ADMIN, {"load": "{dropped_file}"}),
    # Feeds
    get("feeds/"),
    get("feeds/{feed}/"),
    get("feeds/{feed}/{feed_run}/delta.xlsx"),
    post("feeds/{feed}/run/", PUBLISHER),
    post("feeds/{feed}/deliver/", PUBLISHER, FILE),
    # Domains
    get("golden/customer/"),
    get("golden/customer/{golden}/"),
    get("golden/customer/contribution/?publisher=crm&key={contribution}"),
    post("golden/customer/{golden}/override/", STEWARD, {"field": "name", "value": "Ours"}),
    post("golden/customer/{golden}/lift/?field=name", STEWARD),
    post("golden/customer/{splittable}/split/", STEWARD, {"link": "{split_link}"}),
    get("golden/customer/add/", STEWARD),
    post("golden/customer/add/", STEWARD, {"name": "Ours"}),
    get("golden/customer/{golden}/edit/", STEWARD),
    post("golden/customer/{golden}/edit/", STEWARD, {"name": "Ours", "initial-name": "Ours"}, (200, 302)),
    post("golden/customer/{golden}/end/", STEWARD),
    post("golden/customer/merge/", STEWARD, {"golden": ["{golden}", "{other_golden}"]}),
    get("quarantine/", status=302),
    get("quarantine/customer/"),
    get("quarantine/customer/{case}/"),
    post("quarantine/customer/decide/", STEWARD, {"case": "{case}", "decision": "create"}),
    get("matching/", status=302),
    get("matching/customer/"),
    post(
        "matching/customer/",
        STEWARD,
        {"a_publisher": "crm", "a_key": "{contribution}", "b_publisher": "erp", "b_key": "{contribution}"}
        | {"answer": "same"},
    ),
    get("matching/customer/duplicates/"),
    post("matching/customer/duplicates/", STEWARD, {"dismiss": "[{golden}, {other_golden}]"}),
    get("matching/customer/threshold/"),
    post("matching/customer/threshold/", ADMIN, {"link_from": "0.9"}),
    post("matching/customer/rematch/", STEWARD),
    get("quality/", status=302),
    get("quality/customer/"),
    get("quality/customer/figures/"),
    get("publishers/"),
    get("publishers/customer/crm/"),
    post("publishers/customer/requests/{parked}/retry/", STEWARD),
    post("publishers/customer/requests/{parked}/drop/", STEWARD),
    post("publishers/customer/{idle}/start/", STEWARD),
    post("publishers/customer/{loading}/finish/", STEWARD),
    # Set up
    get("setup/", ADMIN),
    get("setup/form/?at=location", ADMIN),
    post("setup/form/?at=location", ADMIN, {"version": "0"}, 200),
    get("lists/", STEWARD),
    get("lists/form/?at=lists", STEWARD),
    post("lists/form/?at=lists", STEWARD, {"version": "0"}, 200),
    get("upload/{dropped_file}/proposal/", ADMIN),
    post("upload/{dropped_file}/proposal/", ADMIN, status=200),
    # Settings
    *(get(f"settings/{tab}", ADMIN) for tab in ("", "accounts/", "tokens/", "sql/", "maintenance/", "log/")),
    post("settings/", ADMIN, {"text": ""}, 200),
    post("settings/accounts/", ADMIN, {"email": "an@example.com", "role": "viewer"}, 200),
    get("settings/accounts/role/?account={account}", ADMIN),
    post("settings/accounts/role/?account={account}", ADMIN, {"role": "steward"}),
    post("settings/accounts/remove/?account={account}", ADMIN),
    post("settings/accounts/withdraw/?email=an@example.com", ADMIN),
    post("settings/tokens/", ADMIN, {"name": "{new_name}", "role": "viewer"}, 200),
    post("settings/tokens/revoke/?name={token}", ADMIN),
    get("settings/secrets/", ADMIN),
    post("settings/secrets/", ADMIN, {"name": "connections.partner", "secret": "password"}),
    post("settings/secrets/remove/?name={secret}", ADMIN),
    get("connections/", STEWARD),
    get("connections/push/{endpoint}/", STEWARD),
    post("connections/push/{endpoint}/", ADMIN, status=200),
    post("connections/push/{endpoint}/test/", STEWARD),
    post("connections/push/{endpoint}/resume/", STEWARD),
    post("connections/exports/nightly/write/", STEWARD),
    post("settings/sql/", ADMIN, status=(200, 302)),
    post("settings/sql/revoke/", ADMIN),
    get("settings/retention/", ADMIN),
    post("settings/retention/", ADMIN),
    post("settings/maintenance/?switch=off", ADMIN),
    # The operator's admin. Loads and batches are not added there, and nothing has the id 0.
    Row("GET", "/operator/", SUPERUSER, 302),
    *(
        Row("GET", f"/operator/{name}/{step}", SUPERUSER, status)
        for name in ("locations", "tenants", "accounts", "loads", "batches")
        for step, status in (("", 200), ("add/", (200, 403)), ("0/change/", 302))
    ),
    # Signing in. These pages concern only the caller's own account, and no provider is configured here.
    *sign_in(ANYONE, 200, "invitation/{invitation}/", "inactive/", "password/reset/", "password/reset/done/"),
    *sign_in(ANYONE, 200, "password/reset/key/done/", "password/reset/key/0-wrong/"),
    *sign_in(ANYONE, (200, 302), "login/", "logout/", "signup/", "3rdparty/login/cancelled/"),
    *sign_in(ANYONE, 302, "login/code/confirm/", "2fa/authenticate/", "3rdparty/signup/"),
    *sign_in(ANYONE, 401, "3rdparty/login/error/"),
    *sign_in(ANYONE, 404, "oidc/sso/login/", "oidc/sso/login/callback/"),
    *sign_in(ANYONE, 400, "oidc/sso/logout/backchannel/"),
    *sign_in(ANYONE, (302, 405), "oidc/sso/logout/", "oidc/sso/logout/callback/"),
    *sign_in(SIGNED_IN, (200, 302), "password/change/", "password/set/", "3rdparty/", "2fa/"),
    *sign_in(
        SIGNED_IN, (200, 302, 403, 404), "reauthenticate/", "reauthenticate/code/", "reauthenticate/code/confirm/"
    ),
    *sign_in(SIGNED_IN, (200, 302, 403, 404), "2fa/reauthenticate/", "2fa/totp/activate/", "2fa/totp/deactivate/"),
    *sign_in(
        SIGNED_IN, (200, 302, 403, 404), *(f"2fa/recovery-codes/{step}" for step in ("", "generate/", "download/"))
    ),
]
