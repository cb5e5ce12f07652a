"""Which entities a batch has to do with."""

from django.contrib.postgres.fields import ArrayField
from django.db.models import Func, TextField

TOUCHED = Func(
    "counts", "field_changes", "extras", "causes", function="assay_touched", output_field=ArrayField(TextField())
)
"""In a query of batches: the name of each entity that a batch's report, messages or changes speak of."""
