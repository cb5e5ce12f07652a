"""Turns the tables of a file into the input of a batch."""
