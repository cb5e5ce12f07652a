"""Finds the contributions that describe one thing, by a domain's rules or by a model learned from its data."""
