"""XML with a repeating element. Each such element becomes the record that it would be in JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from django.conf import settings
from lxml import etree

from hub.errors import Refused, TooLarge
from uploads.readers.json_tables import read_lists
from uploads.readers.limits import check_row_size
from uploads.readers.tables import Table
from uploads.readers.text import Text

MAX_TABLES = 20
MAX_KINDS = 20_000
"""The limit on different elements. A tag counts once for each place in the document's structure."""

_SCHEMA = "{http://www.w3.org/2001/XMLSchema"
_ODATA_PROPERTIES = "dataservices/metadata}properties"
_NOT_DATA = ("{http://www.w3.org/", "{http://schemas.microsoft.com/ado/", "{urn:schemas-microsoft-com:xml-")
"""The namespaces of attributes such as xsi:type, which say how a value is written."""


def parse_xml(text: Text, target: object) -> Iterator[int]:
    """Calls the target's `start`, `data` and `end`, and gives each block's length once it is parsed."""
    parser = etree.XMLParser(target=target, encoding="utf-8", resolve_entities="internal", no_network=True)
    try:
        for number, block in enumerate(text.blocks()):
            parser.feed(block if number else block.lstrip())
            yield len(block)
        parser.close()
    except etree.XMLSyntaxError as error:
        raise Refused("invalid_xml", f"The XML is not valid, or is cut off: {error.msg}. Export it again.") from None
    yield 0


@lru_cache(maxsize=4096)
def local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def read_xml(text: Text, name: str) -> Iterator[Table]:
    """One pass finds the repeating elements, and one more reads each of them."""
    outline = _Outline()
    for _ in parse_xml(text, outline):
        pass
    kinds = _record_kinds(outline.document) or _single_record(outline.document)
    if not kinds:
        raise Refused("wrong_format", f"'{name}' is an XML document without a repeating element, so it is no table.")
    if len(kinds) > MAX_TABLES:
        raise TooLarge("too_many_tables", f"'{name}' holds {len(kinds)} lists, and the limit is {MAX_TABLES}.")
    names = [local_name(kind.tag) for kind in kinds]
    for kind, own in zip(kinds, names, strict=True):
        # <sites><row> says more than <row> does.
        is_vague = kind.parent is not outline.document and (
            names.count(own) > 1 or own.lower() in ("row", "item", "record")
        )
        sheet = kind.parent.title if is_vague and kind.parent else own
        yield from read_lists(sheet, _records(text, outline.document, kind), text)


@dataclass(eq=False)
class _Kind:
    """All the elements with one tag at one place in the document. Ask its properties once the outline is whole."""

    tag: str
    parent: "_Kind | None" = None
    children: dict[str, "_Kind"] = field(default_factory=dict)
    count: int = 0
    repeats: bool = False
    has_attributes: bool = False
    last_parent: int = -1

    @cached_property
    def title(self) -> str:
        return local_name(self.tag)

    @cached_property
    def is_listed(self) -> bool:
        """Whether it repeats, or would: one <site> may stand alone in <sites>."""
        own, above = self.title.lower(), self.parent.title.lower() if self.parent else ""
        return self.repeats or above in (own + "s", own + "es", own[:-1] + "ies", own + "list")

    @cached_property
    def is_list(self) -> bool:
        return len(self.children) == 1 and next(iter(self.children.values())).is_listed

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is a single value, as nearly every element is."""
        return not (self.children or self.has_attributes or self.is_listed or self.tag.endswith(_ODATA_PROPERTIES))


class _Outline:
    def __init__(self) -> None:
        self.document = self._kind = _Kind("")
        self._depth = self._kinds = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._kind
        if (kind := parent.children.get(tag)) is None:
            kind = parent.children[tag] = _Kind(tag, parent)
            self._kinds += 1
            if self._depth > settings.ASSAY_MAX_JSON_DEPTH or self._kinds > MAX_KINDS:
                raise TooLarge("too_deep", "The XML is nested too deeply, or has too many different elements.")
        if kind.last_parent == parent.count:
            kind.repeats = True
        if attributes and not kind.has_attributes:
            kind.has_attributes = any(not name.startswith(_NOT_DATA) for name in attributes)
        kind.last_parent, self._kind = parent.count, kind
        kind.count += 1
        self._depth += 1

    def end(self, tag: str) -> None:
        self._kind, self._depth = self._kind.parent or self.document, self._depth - 1

    def close(self) -> None:
        pass


def _record_kinds(kind: _Kind) -> list[_Kind]:
    """The outermost elements that repeat and have parts. Those that only group other records are passed through."""
    found = []
    for child in kind.children.values():
        if child.tag.startswith(_SCHEMA) or _is_named_field(child):
            continue
        is_group = child.is_list and not child.has_attributes and bool(_record_kinds(child))
        is_record = child.is_listed and (child.children or child.has_attributes) and not is_group
        found += [child] if is_record else _record_kinds(child)
    return found


def _is_named_field(kind: _Kind) -> bool:
    """As in <field name="city">Gent</field>."""
    return kind.title.lower() in ("field", "column", "col", "property") and kind.has_attributes and not kind.children


def _single_record(kind: _Kind) -> list[_Kind]:
    """Where nothing repeats, the element with the most values."""

    def below(kind: _Kind) -> Iterator[_Kind]:
        for child in kind.children.values():
            if not child.tag.startswith(_SCHEMA) and not _is_named_field(child):
                yield from (child, *below(child))

    def values(kind: _Kind) -> float:
        return kind.has_attributes / 2 + sum(
            child.count
            for child in kind.children.values()
            if _is_named_field(child) or not (child.children or child.has_attributes)
        )

    candidates = [kind for kind in below(kind) if kind.children or kind.has_attributes]
    return [max(reversed(candidates), key=values)] if candidates else []


class _Collector:
    def __init__(self, document: _Kind, wanted: _Kind) -> None:
        self.records: list[Any] = []
        self._kind, self._wanted = document, wanted
        self._open: list[tuple[dict[str, Any], list[str]]] = []
        """The members and the text so far of the record, and of each element within it that has not ended."""

    @property
    def is_in_record(self) -> bool:
        return bool(self._open)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._kind = self._kind.children[tag]
        if self._open and self._kind.is_plain:
            self._open.append(({}, []))
        elif self._open or self._kind is self._wanted:
            members = {local_name(name): value for name, value in attributes.items() if not name.startswith(_NOT_DATA)}
            self._open.append((members, []))

    def data(self, text: str) -> None:
        if self._open:
            self._open[-1][1].append(text)

    def end(self, tag: str) -> None:
        kind, self._kind = self._kind, self._kind.parent or self._kind
        if not self._open:
            return
        members, pieces = self._open.pop()
        text, name = "".join(pieces), kind.title
        if not self._open:
            self.records.append(members.get(_ODATA_PROPERTIES) or (members | {name: text} if text.strip() else members))
            return
        parent = self._open[-1][0]
        if kind.is_plain:
            parent[name] = text
        elif tag.endswith(_ODATA_PROPERTIES):
            self._open[0][0][_ODATA_PROPERTIES] = members
        elif members and _is_named_field(kind) and (stated := members.get("name") or members.get("Name")):
            parent[stated] = members.get("value", text)
        elif kind.is_listed:
            is_value = not members or (text.strip() and not kind.children)
            _list_in(parent, name).append(text if is_value else members)
        elif kind.is_list:
            parent[name] = members.get(next(iter(kind.children.values())).title, [])
        elif kind.children:
            parent[name] = members
        else:
            parent[name] = text
            for attribute, value in members.items():
                parent[f"{name}.{attribute}"] = value

    def close(self) -> None:
        pass


def _list_in(members: dict[str, Any], name: str) -> list[Any]:
    if not isinstance(members.setdefault(name, []), list):
        members[name] = [members[name]]
    items: list[Any] = members[name]
    return items


def _records(text: Text, document: _Kind, wanted: _Kind) -> Iterator[list[Any]]:
    collector, pending = _Collector(document, wanted), 0
    for length in parse_xml(text, collector):
        pending = 0 if collector.records or not collector.is_in_record else pending + length
        check_row_size(pending)
        yield collector.records
        collector.records = []
