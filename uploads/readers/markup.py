"""Picks the reader for XML or HTML."""

import re
from collections.abc import Iterator

from uploads.readers.markup_sheets import read_html, read_xml_spreadsheet
from uploads.readers.tables import ReadOptions, Table
from uploads.readers.text import Text
from uploads.readers.xml_records import read_xml

_HTML = re.compile(
    rb"(?is)\s*(<[?!][^>]*>\s*)*<(html|head|body|meta|div|style|link|p|h\d|br|font|center|form|span)[\s>/]"
)
_HTML_TABLE = re.compile(rb"(?is)\s*(<[?!][^>]*>\s*)*<table\b.*<t[rdh][\s>]|.*<!doctype html")
_XML_SPREADSHEET = re.compile(rb"<(\w+:)?Workbook\b[^>]*urn:schemas-microsoft-com:office:spreadsheet")


def read_markup(start: bytes, text: Text, name: str, options: ReadOptions) -> Iterator[Table]:
    if _HTML.match(start) or _HTML_TABLE.match(start):
        return read_html(text, name, options)
    if _XML_SPREADSHEET.search(start):
        return read_xml_spreadsheet(text, options)
    return read_xml(text, name)
