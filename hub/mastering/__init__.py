"""Makes an entity's records golden records: its rows are certified as contributions, and projected onto its table."""
