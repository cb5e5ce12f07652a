"""Searches, filters, sorts, maps and trees: one mechanism for records and for golden records."""
