"""Reads any file that Assay accepts as tables of text."""

from uploads.readers.containers import read_tables
from uploads.readers.encodings import AmbiguousEncoding
from uploads.readers.tables import Chunk, Note, ReadOptions, Table

__all__ = ["AmbiguousEncoding", "Chunk", "Note", "ReadOptions", "Table", "read_tables"]
