"""Declining a batch, and the mail that tells its submitter. Every way in calls `decline`."""

import logging

from django.conf import settings
from django.contrib.auth.models import User as Account
from django.core.mail import send_mail
from django.db import transaction

from hub.batches.approval import decline_batch
from hub.models import Batch
from portal.access.permissions import Rights, submitters_of
from portal.models import Notice

logger = logging.getLogger(__name__)


def decline(batch: Batch, reason: str, *, actor: str) -> Batch:
    declined = decline_batch(batch, reason, actor)
    if settings.ASSAY_SENDS_MAIL:
        transaction.on_commit(lambda: tell_submitters(declined))
    return declined


def tell_submitters(batch: Batch) -> None:
    """Mail the submitters, once. If the mail server is away, the regular notices try again."""
    try:
        with transaction.atomic():
            if Notice.objects.get_or_create(subject=f"declined {batch.pk}")[1]:
                _send(batch)
    except OSError as error:
        logger.error("The mail about batch %s could not be sent: %s", batch.pk, type(error).__name__)


def _send(batch: Batch) -> None:
    location = batch.location
    what = f" ({batch.load.description})" if batch.load.description else ""
    text = f"{batch.cancelled_by} declined batch {batch.pk}{what}. Nothing of it was applied.\n\n{batch.reason}\n"
    if settings.ASSAY_URL:
        text += f"\n{settings.ASSAY_URL}/admin/{location}/batches/{batch.pk}/\n"
    for account in Account.objects.filter(username__in=submitters_of(batch)).exclude(email=""):
        if Rights.of_account(account, location):
            send_mail(f"[Assay] {location}: {batch} was declined", text, None, [account.email])
