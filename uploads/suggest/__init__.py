"""Proposes a configuration for a file, from its headers and values."""
