"""The files that Assay writes."""
