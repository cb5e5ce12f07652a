import os
import shutil
from contextlib import contextmanager
from html import unescape

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from hub.queues.queue import work_until
from tests.portal.admin.estate import new_account

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


def serious_faults(page):
    page.evaluate(Axe().axe_script)
    violations = page.evaluate("axe.run({preload: false, resultTypes: ['violations']}).then(all => all.violations)")
    return [(each["id"], each["nodes"][0]["html"]) for each in violations if each["impact"] in ("serious", "critical")]


class Pages(Client):
    """An account's way through one location, without a browser."""

    def __init__(self, location, role):
        super().__init__()
        self.root, self.account = f"/admin/{location}/", new_account(location, role)
        self.force_login(self.account)

    def open(self, path, data=None):
        """GET, or POST if there is data, and follow on. The answer has its `words` and final `address`."""
        address = path if path.startswith("/") else self.root + path
        response = self.get(address, follow=True) if data is None else self.post(address, data, follow=True)
        response.address = response.redirect_chain[-1][0] if response.redirect_chain else address
        response.words = "" if response.streaming else " ".join(unescape(response.text).split())
        return response


@pytest.fixture
def pages_of(location, monkeypatch):
    """No worker runs here, so a page that waits for its batch works the queue itself."""
    for module in ("batches", "edits", "tuning"):
        monkeypatch.setattr(f"portal.admin.pages.{module}.wait_for", lambda batch, seconds: work_until(batch))
    return lambda role, location=location: Pages(location, role)


@pytest.fixture(scope="module")
def browser(database):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no Chromium on the PATH.")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread, which Django takes for asynchronous code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def browse(browser, server):
    """A page on which any console error, script dialog or request to another host fails the test."""

    @contextmanager
    def open_page(account=None, **options):
        faults = []
        context = browser.new_context(base_url=server.url, **options)
        if account:
            client = Client()
            client.force_login(account)
            context.add_cookies([{"name": "sessionid", "value": client.cookies["sessionid"].value, "url": server.url}])
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.on("dialog", lambda dialog: (dialog.type == "confirm" or faults.append(dialog.message), dialog.accept()))
        try:
            yield page
        finally:
            context.close()
        assert faults == []

    return open_page
