"""Lets the plain rows of a large input skip the input table."""


class StartOver(Exception):
    """A shortcut's assumption has failed, so the batch must run again without the shortcuts."""
