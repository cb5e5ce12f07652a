"""The records of the entities that a location defines itself."""

from django.db import models

from hub.models.built_in import Record


class OwnRecord(Record):
    """All its fields are in `attributes`, so defining an entity needs no migration."""

    entity = models.TextField(db_collation="C")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["location", "entity", "key"], name="own_record_key")]
