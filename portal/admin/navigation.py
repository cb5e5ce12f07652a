"""The sidebar, in the shape that Unfold draws. It lists only what the role may open and the location uses."""

from typing import TYPE_CHECKING, Any

from portal.admin.tags import entity_icon, label

if TYPE_CHECKING:
    from portal.admin.site import Visit


def navigation(visit: "Visit") -> list[dict[str, Any]]:
    entities = visit.configuration.all_entities.values()
    domains = any(entity.is_certified for entity in entities)
    admin = visit.may["admin"]

    def item(title: str, icon: str, page: str, *arguments: str, shown: bool = True) -> dict[str, Any]:
        link, here = visit.url(page, *arguments), visit.request.path
        active = here == link if page == "home" else here.startswith(link)
        return {"title": title, "icon": icon, "link": link, "active": active, "has_permission": shown}

    groups = {
        "": [item("Home", "home", "home"), item("Upload", "upload_file", "upload", shown=visit.may["publish"])],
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
            item("Queues", "low_priority", "queues"),
            item("Feeds", "event_repeat", "feeds"),
            item("Quarantine", "rule", "quarantine", shown=domains),
            item("Publishers", "hub", "publishers", shown=domains),
        ],
        "Admin": [item("Settings", "settings", "settings")] if admin else [],
    }
    return [{"title": title, "items": items} for title, items in groups.items()]
