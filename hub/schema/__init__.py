"""What entities and fields are, and how their values are read."""
