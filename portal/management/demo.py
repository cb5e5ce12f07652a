"""Fills the demo's location from examples/demo/, with ordinary uploads and feeds."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.core.files import File

from hub.errors import WrongState
from hub.golden.channels.initial_load import finish_initial_load, start_initial_load
from hub.models import Batch, Location
from hub.queues.queue import work_until
from hub.upkeep.configure import configure
from hub.upkeep.locations import ensure_location
from portal.access import accounts
from portal.models import Role
from uploads.feeds.runs import deliver
from uploads.loading.upload import submit_upload

LOCATION = "demo/main"
ACCOUNT = "demo"


def prepare_demo() -> str:
    """Load the examples unless that was done before. Gives the account's password, which is new each time."""
    location, _ = ensure_location(LOCATION)
    password = secrets.token_urlsafe(12)
    account = accounts.Account.objects.filter(username__iexact=ACCOUNT).first()
    if account is None:
        load_examples(location)
        # Last, so that a demo that was interrupted is loaded again.
        accounts.create_account(location.tenant, ACCOUNT, Role.ADMIN, password, actor=ACCOUNT)
    elif {each.tenant for each in accounts.locations_of(account)} == {location.tenant}:
        accounts.set_password(account, password)
    else:
        raise WrongState(
            "account_exists",
            f"The account '{ACCOUNT}' is not the demo's alone, so its password stays. Use another ASSAY_HOME.",
        )
    return password


def load_examples(location: Location) -> None:
    def upload(name: str, **options: Any) -> None:
        with _example(name) as file:
            _work(submit_upload(location, file, actor=ACCOUNT, **options))

    _configure(location, "configuration.toml")
    for name in ("sites.csv", "sources.csv", "events.csv", "users.csv", "meter-changes.json"):
        upload(name)
    for night in ("monday", "tuesday", "wednesday"):
        with _example(f"chargers-{night}.csv") as file:
            _work(deliver(location, "chargers", file, actor="feed chargers"))
    for publisher in ("netsuite", "salesforce"):
        # An interrupted demo may have left either publisher's initial load open.
        with suppress(WrongState):
            start_initial_load(location, "customer", publisher)
        upload(f"customers-{publisher}.csv", entity="customer", publisher=publisher)
        with suppress(WrongState):
            work_until(finish_initial_load(location, "customer", publisher, ACCOUNT))
    upload("site-survey.csv", entity="site")
    _configure(location, "estate/configuration.toml")
    upload("estate/portfolios.csv")
    for name in ("sites-crm", "sites-utility", "sources-utility", "sites-survey", "sources-survey"):
        entity, publisher = name.split("-")
        upload(f"estate/{name}.csv", entity=entity, publisher=publisher)
    upload("site-names.csv", entity="site", preview=True)


def _configure(location: Location, name: str) -> None:
    with _example(name) as file:
        configure(location, file.read().decode(), ACCOUNT)


def _work(batch: Batch) -> None:
    if work_until(batch).status == Batch.Status.FAILED:
        raise WrongState("demo_failed", f"An example failed. `assay report {batch.pk} --location {LOCATION}` says why.")


@contextmanager
def _example(name: str) -> Iterator["File[bytes]"]:
    with (settings.ASSETS / "examples" / "demo" / name).open("rb") as content:
        yield File(content, name.rpartition("/")[2])
