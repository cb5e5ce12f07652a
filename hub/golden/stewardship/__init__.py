"""What a steward sees of a domain, and can ask for."""
