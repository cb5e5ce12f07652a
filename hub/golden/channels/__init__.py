"""Tells each publisher what it has to change."""
