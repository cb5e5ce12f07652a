"""Forms for the configuration, derived from its models."""
