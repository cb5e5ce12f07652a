"""The sidebar, in the shape that Unfold draws. It lists only what the role may open and the location uses."""

from collections.abc import Callable
from typing import Any

from hub.config.document import Configuration
from portal.access.permissions import Rights
from portal.admin.tags import entity_icon, label
from portal.models import Role


def navigation(
    configuration: Configuration, rights: Rights, url: Callable[..., str], here: str
) -> list[dict[str, Any]]:
    """`url` gives a page's address in this location, and `here` is the address that is open."""
    entities = rights.readable(configuration.all_entities).values()
    domains = any(entity.is_certified for entity in entities)
    matched = any(domain.match != "key" and rights.reads(name) for name, domain in configuration.domains.items())

    is_admin = rights.has(Role.ADMIN)

    def item(title: str, icon: str, page: str, *arguments: str, shown: bool = True) -> dict[str, Any]:
        link = url(page, *arguments)
        active = here == link if page == "home" else here.startswith(link)
        return {"title": title, "icon": icon, "link": link, "active": active, "has_permission": shown}

    groups = {
        "": [item("Home", "home", "home"), item("Upload", "upload_file", "upload", shown=rights.has(Role.PUBLISHER))],
        "Master data": [
            item(
                label(entity.plural),
                entity_icon(entity),
                "golden_records" if entity.is_certified else "records",
                entity.name,
            )
            for entity in entities
        ],
        "Activity": [
            item("Batches", "stacks", "batches"),
            item("Loads", "move_to_inbox", "loads"),
            item("Queues", "low_priority", "queues", shown=not rights.limit),
            item("Feeds", "event_repeat", "feeds"),
            item("Connections", "sync_alt", "connections", shown=rights.has(Role.STEWARD) and not rights.limit),
            item("Quarantine", "rule", "quarantine", shown=domains),
            item("Matching", "join", "matching", shown=matched),
            item("Quality", "verified", "quality_start"),
            item("Publishers", "hub", "publishers", shown=domains),
        ],
        "Admin": [
            item("Set up", "tune", "setup", shown=is_admin),
            item("Code lists", "format_list_bulleted", "code_lists", shown=not is_admin),
            item("Settings", "settings", "settings", shown=is_admin),
        ]
        if rights.has(Role.STEWARD) and not rights.limit
        else [],
    }
    return [{"title": title, "items": items} for title, items in groups.items()]
