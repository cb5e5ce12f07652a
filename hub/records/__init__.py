"""Reads master data."""
