"""Tells stewards by mail, once each, of a held or failed batch, a late feed, and another system that is down."""

import time
from collections import defaultdict
from datetime import timedelta

from django.conf import settings
from django.core.mail import send_mass_mail
from django.db import transaction
from django.db.models.functions import Now
from django_q.tasks import async_task

from hub.models import Batch, Location
from portal.access.accounts import memberships_in
from portal.access.permissions import Rights
from portal.admin.overview import Concern, batch_concern, late_concern, outage_concern, undecided
from portal.declining import tell_submitters
from portal.models import Notice, Role
from uploads.models import Endpoint, ExportState, FeedState

EVERY_SECONDS = 60
RECENT = timedelta(days=2)
"""Nothing older is mailed, so that switching mail on does not send the whole past."""

_next_look = 0.0


def tick() -> None:
    global _next_look
    if settings.ASSAY_SENDS_MAIL and time.monotonic() >= _next_look:
        _next_look = time.monotonic() + EVERY_SECONDS
        async_task("portal.admin.notices.send_notices")


def send_notices() -> None:
    news: dict[int, dict[str, Concern]] = defaultdict(dict)
    for batch in undecided(Batch.unscoped.filter(finished_at__gt=Now() - RECENT)).order_by("pk"):
        news[batch.location_id][f"batch {batch.pk} {batch.finished_at}"] = batch_concern(batch)
    for feed in FeedState.unscoped.filter(late_since__gt=Now() - RECENT):
        news[feed.location_id][f"feed {feed.pk} {feed.late_since}"] = late_concern(feed)
    for kind in (Endpoint, ExportState):
        for partner in kind.down().filter(failing_since__gt=Now() - RECENT):
            news[partner.location_id][f"{kind.__name__} {partner.pk} {partner.failing_since}"] = outage_concern(partner)
    for location in Location.objects.filter(pk__in=news).select_related("tenant"):
        _tell(location, news[location.pk])
    for batch in Batch.unscoped.filter(status=Batch.Status.DECLINED, cancelled_at__gt=Now() - RECENT):
        tell_submitters(batch)
    Notice.objects.filter(sent_at__lt=Now() - 2 * RECENT).delete()


@transaction.atomic
def _tell(location: Location, news: dict[str, Concern]) -> None:
    """A notice commits only once its mail has gone, and makes a second worker wait until then."""
    fresh = [concern for subject, concern in news.items() if Notice.objects.get_or_create(subject=subject)[1]]
    if not fresh:
        return
    mails = []
    for member in memberships_in(location).filter(account__is_active=True).select_related("account"):
        rights = Rights.of_member(member)
        theirs = [each for each in fresh if _is_for(rights, location, each)]
        if theirs and rights.has(Role.STEWARD) and member.account.email:
            mails.append((*_mail_of(location, theirs), None, [member.account.email]))
    send_mass_mail(mails)


def _is_for(rights: Rights, location: Location, concern: Concern) -> bool:
    if concern.page in ("batch", "feed"):
        return rights.may_change(location, {concern.page: concern.arguments[0]})
    return not rights.limit


def _mail_of(location: Location, fresh: list[Concern]) -> tuple[str, str]:
    subject = f"[Assay] {location}: {fresh[0].title}" + (f", and {len(fresh) - 1} more" if fresh[1:] else "")
    text = "\n".join(f"{concern.title}\n{concern.detail}.\n" for concern in fresh)
    if settings.ASSAY_URL:
        text += f"\n{settings.ASSAY_URL}/admin/{location}/\n"
    return subject, text
