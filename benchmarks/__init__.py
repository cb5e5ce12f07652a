"""Times Assay beside its peers. `uv run python -m benchmarks --help` says how."""
