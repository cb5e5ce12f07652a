from django.core.files.base import ContentFile
from django.utils import timezone

from hub.queues.queue import work_until
from portal.admin.notices import send_notices
from tests.portal.admin.estate import FEED, feed_file, new_account, send
from uploads.feeds.runs import deliver
from uploads.feeds.schedule import feed_states


def test_stewards_hear_once_of_what_is_held_failed_or_late(location, new_location, configure, mailoutbox, settings):
    settings.ASSAY_URL = "https://assay.example.com"
    configure(FEED)
    for role, where in (("steward", location), ("publisher", location), ("admin", new_location())):
        new_account(where, role, email=f"{role}@{location.tenant}.example.com")
    failed = send(location, "sites.csv", "no key\n1\n")
    for rows in (20, 2):
        held = work_until(deliver(location, "estate", ContentFile(feed_file(rows), "estate.csv"), actor="test"))
    feed_states(location).update(late_since=timezone.now())

    send_notices()
    send_notices()

    (mail,) = (mail for mail in mailoutbox if str(location.tenant) in mail.to[0])
    assert mail.to == [f"steward@{location.tenant}.example.com"]
    for text in (f"{failed} failed", f"{held} waits", "delete 18 sites", "estate is late", f".com/admin/{location}/"):
        assert text in mail.body
