"""The sections that files and feeds add to a location's configuration."""
