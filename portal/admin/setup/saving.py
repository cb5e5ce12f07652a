"""Every page that changes the configuration shows a preview first, and saves only what that preview showed."""

import hashlib
from typing import Any

from hub.upkeep.configuration_preview import preview_configuration
from portal.admin.site import Visit
from portal.admin.wording import counted
from portal.audited import save_configuration

CHANGED_MEANWHILE = "Someone changed the configuration while you were editing. The comparison is with theirs."


def save(visit: Visit, text: str) -> None:
    configured = save_configuration(visit.location, text, visit.actor, True, based_on=visit.configuration.version)
    started = f" It started {counted(len(configured.batches), 'batch')}." if configured.batches else ""
    visit.say(f"Version {configured.version} is in force.{started}")


def save_if_seen(visit: Visit, text: str) -> dict[str, Any] | None:
    """Save the text if its preview has been seen, and give None.

    Otherwise give what `templates/portal/setup/preview.html` needs.
    """
    seen = hashlib.sha256(f"{visit.configuration.version} {text}".encode()).hexdigest()
    if visit.posted.get("save") == seen:
        save(visit, text)
        return None
    return {"preview": preview_configuration(visit.location, text, visit.actor, replace=True), "seen": seen}
