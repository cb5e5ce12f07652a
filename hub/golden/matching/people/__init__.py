"""Matches people, by a model that is learned from the domain's own records without labels."""
