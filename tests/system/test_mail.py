"""Mail from the real server, through a real SMTP server that asks for TLS and a password."""

import re
import ssl
from email import message_from_bytes, policy

import httpx
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from portal.db.embedded import free_port
from tests.portal.admin.estate import PASSWORD, new_account
from tests.processes import eventually, serving


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def text_for(self, address):
        return eventually(lambda: next((mail.get_content() for mail in self if mail["To"] == address), None))


def test_invitations_and_password_resets_arrive_and_work(database, location, certificate):
    mailbox, tls = Mailbox(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*certificate)
    smtp = Controller(
        mailbox,
        "127.0.0.1",
        free_port(),
        tls_context=tls,
        require_starttls=True,
        auth_required=True,
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"p@ss", handled=False),
    )
    environment = {"EMAIL_URL": f"smtp+tls://assay:p%40ss@127.0.0.1:{smtp.port}", "SSL_CERT_FILE": str(certificate[0])}
    admin = new_account(location, "admin", PASSWORD, email=f"admin@{location.tenant}.example")
    invited = f"zoe@{location.tenant}.example"
    smtp.start()
    try:
        with serving("web", environment) as web, httpx.Client(base_url=web.url, follow_redirects=True) as browser:

            def post(path, **fields):
                browser.get(path, timeout=60).raise_for_status()
                return browser.post(
                    path, data=fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}, timeout=60
                )

            post("/accounts/password/reset/", email=admin.email)
            reset = mailbox.text_for(admin.email)
            assert reset.startswith("Hello from Assay")
            assert 'name="password1"' in browser.get(re.search(r"http\S+", reset)[0]).text

            post("/accounts/login/", login=admin.username, password=PASSWORD)
            post(f"/admin/{location}/settings/accounts/", email=invited, role="steward")
            link = re.search(r"http\S+", mailbox.text_for(invited))[0]
            browser.cookies.clear()
            assert "Choose a name without @" in post(link, username=admin.email).text
            joined = post(link, username=f"zoe-{location.pk}", password1=PASSWORD, password2=PASSWORD)
            assert joined.url.path == f"/admin/{location}/"
    finally:
        smtp.stop()
    assert location.tenant.memberships.get(role="steward").account.email == invited
