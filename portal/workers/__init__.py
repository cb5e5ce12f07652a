"""The processes that run batches and other tasks. `portal.workers.supervisor` tells them what to do."""
