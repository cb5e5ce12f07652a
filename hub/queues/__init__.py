"""Runs batches in the order of their submission."""
