"""An entity's quality."""

from typing import Any

from rest_framework.serializers import CharField, DictField, FloatField, IntegerField, ListField

from hub.upkeep.quality import quality
from portal.api.call import Call
from portal.api.operation import operation
from portal.api.shapes import Shape
from portal.models import Role


class Filled(Shape):
    filled = IntegerField(help_text="How many of the records have a value.")


class Failing(Shape):
    failing = IntegerField(help_text="List them with `records/ENTITY?failing=CHECK`.")


class Fullness(Shape):
    records = IntegerField()
    fields = DictField(child=Filled())  # type: ignore[assignment]


class Overlap(Shape):
    publishers = ListField(child=CharField())
    records = IntegerField(help_text="The golden records that exactly these publishers describe.")


class ClusterSize(Shape):
    contributions = IntegerField()
    records = IntegerField(help_text="The golden records that are built from so many.")


class ProbabilityRange(Shape):
    lowest = FloatField()
    highest = FloatField()
    linked = IntegerField(help_text="The contributions that were linked with a probability in this range.")
    waiting = IntegerField(help_text="Those in quarantine whose best candidate has one.")


class MatchingFigures(Shape):
    overlap = Overlap(many=True)
    sizes = ClusterSize(many=True)
    probabilities = ProbabilityRange(many=True)


class Quality(Fullness):
    publishers = DictField(
        child=Fullness(), help_text="Of each one's linked contributions, or else of the records that it created."
    )
    checks = DictField(child=Failing())
    matching = MatchingFigures(required=False, help_text="For a domain or a mastered entity.")


@operation(Role.VIEWER, Quality)
def get_quality(call: Call, entity: str) -> dict[str, Any]:
    """How full each field is, and how many stored records fail each check. It reads every record."""
    return quality(call.location, call.entity(entity))
