"""Locations, their configuration, their past, and erasing from it."""
