"""A location's configuration, section by section."""
