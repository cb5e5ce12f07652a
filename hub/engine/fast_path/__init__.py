"""Lets the plain rows of a large input skip the input table."""
