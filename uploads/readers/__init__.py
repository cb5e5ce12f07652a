"""Reads any file that Assay accepts as tables of text."""

from uploads.readers.tables import Chunk, Note, ReadOptions, Table

__all__ = ["Chunk", "Note", "ReadOptions", "Table"]
