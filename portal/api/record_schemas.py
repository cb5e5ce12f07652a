"""Records in the OpenAPI schema, from the description of each entity. A location's own fields are left open."""

from typing import Any

from hub.schema.entities import BUILT_IN, NEW_KEY, OPERATION, PUBLISHER, Entity
from hub.schema.fields import Field

Schema = dict[str, Any]


def _object(description: str, properties: Schema, required: list[str] | None = None) -> Schema:
    required = list(properties) if required is None else required
    return {"type": "object", "description": description, "properties": properties, "required": required}


def _stored(field: Field) -> Schema:
    if field.many:
        return {"type": "array", "items": {"type": "string"}, "description": field.help}
    kind = "number" if field.kind == "decimal" else "string"
    formats = {"format": "date-time"} if field.kind == "datetime" else {}
    return {"type": kind if field.required else [kind, "null"], "description": field.help, **formats}


def _record(entity: Entity) -> Schema:
    attributes = {"type": "object", "description": "The location's own fields."}
    fields = {field.name: _stored(field) for field in entity.columns}
    fields["attributes"] = attributes
    return _object(f"One of the {entity.plural}. If they are mastered, it has links.", fields | _LINKS, list(fields))


_TEXT = {"type": "string"}
_LINKS = {"links": {"type": "array", "items": _object("", {"publisher": _TEXT, "key": _TEXT})}}

COMPONENTS = {
    **{entity.name.title(): _record(entity) for entity in BUILT_IN},
    "OwnRecord": _object(
        "Of an entity that the location defines, with each of its fields.",
        {"key": _TEXT, "attributes": {"type": "object", "description": "Any other values."}},
    ),
    "GoldenRecord": _object(
        "With each field of its domain.",
        {"golden_id": _TEXT, **_LINKS},
    ),
    "Deletion": _object(
        "With changed_since: this key, or golden id, no longer names a record.",
        {
            "operation": {"const": "delete"},
            "key": _TEXT,
            "golden_id": _TEXT,
            "merged_into": {"type": ["string", "null"]},
        },
        ["operation"],
    ),
}

STORED_RECORD = {"anyOf": [{"$ref": f"#/components/schemas/{name}"} for name in COMPONENTS]}

# No type: whatever is wrong with a record, even that it is no object, rejects its row and not the call.
SENT_RECORD = {
    "description": "An object of fields. One that is left out keeps its stored value; null or '' clears it. "
    + " ".join(f"`{field.name}`: {field.help}" for field in (OPERATION, NEW_KEY, PUBLISHER)),
    "examples": [{"key": "BRU-01", "name": "Head office", "country": "BE"}],
}
