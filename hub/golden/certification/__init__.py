"""The step of a batch that links contributions and builds golden records."""
