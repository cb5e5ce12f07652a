"""A worked example of hooks. With this folder on PYTHONPATH, set ASSAY_HOOKS=hooks."""

import logging
from functools import partial

from django.db import transaction

from hub.hooks import Call, hook

logger = logging.getLogger(__name__)

USUAL_UNITS = {"electricity": "kWh", "gas": "m3", "water": "m3"}


@hook("source", "create", "before")
@hook("source", "update", "before")
def complete_meter(call: Call) -> None:
    """Give a meter its usual unit, and refuse an EAN of the wrong length."""
    for row in call.rows:
        row.new["unit"] = row.new["unit"] or USUAL_UNITS.get(row.new["energy_type"])
        if row.new["ean"] and len(row.new["ean"]) != 18:
            row.reject(f"A meter's EAN has 18 digits, and this one has {len(row.new['ean'])}.", field="ean")


@hook("source", "move", "after")
def tell_billing(call: Call) -> None:
    """What leaves the database waits for the commit: the batch may yet be held, or fail."""
    if not call.preview:
        transaction.on_commit(partial(logger.warning, "%s meters moved in batch %s", len(call.rows), call.batch.pk))
