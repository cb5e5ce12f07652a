"""Compares full files by key. `assay diff` and feeds share one comparison, of a key and a fingerprint per row."""

STATUS_COLUMN = "il_modification_status"
