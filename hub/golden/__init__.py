"""Golden records: what several publishers say of one thing, certified into one version."""
