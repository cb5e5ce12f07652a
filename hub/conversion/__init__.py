"""Declaring an attribute converts the values that are already stored, as a batch."""

KIND = "conversion"
