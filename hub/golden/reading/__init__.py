"""Reads golden records, as they are and as they were."""
