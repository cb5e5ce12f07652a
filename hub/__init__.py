"""The master data, and the one road by which it changes. Knows nothing of files or HTTP."""
