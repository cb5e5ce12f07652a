"""Reads any file that Assay accepts as tables of text."""

from uploads.readers.containers import read_tables
from uploads.readers.tables import Chunk, Note, ReadOptions, Table

__all__ = ["Chunk", "Note", "ReadOptions", "Table", "read_tables"]
