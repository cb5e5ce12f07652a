"""Imported by the fork server, so that each worker starts with Django set up and the engine loaded.

These imports must not run a Polars query or open a database connection: neither survives a fork.
"""

from importlib import import_module

import django
from django.conf import settings

from portal.runtime.program import collect_garbage_rarely

collect_garbage_rarely()
django.setup()
for module in (
    "portal.workers.process",
    "portal.workers.tasks",
    "hub.queues.run_batch",
    *settings.ASSAY_INPUTS.values(),
):
    import_module(module)
