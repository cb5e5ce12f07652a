"""Loads and batches: their life cycle, reports and changes."""
