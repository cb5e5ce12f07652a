"""The processes that run batches and other tasks. `portal.supervisor` tells them what to do."""
