import pytest

from hub.batches.details import LandedRows
from hub.conversion import Conversion
from hub.edits import Edit
from hub.golden.tasks import Task
from hub.models import Load
from hub.undo.input import Undo
from uploads.feeds.details import FeedFile
from uploads.loading.upload import Upload


@pytest.mark.parametrize(
    ("kind", "stored"),
    [
        (LandedRows, {}),
        (LandedRows, {"continuous": "stream"}),
        (Undo, {}),
        (Upload, {}),
        (Upload, {"map": {}, "only_publisher": False, "mapping_name": "erp", "mapping": {"site": {"repeats": "last"}}}),
        (FeedFile, {"feed": "meters", "superseded_by": 7}),
        (Edit, {"entity": "site", "rows": [{"key": "A"}], "only": None}),
        (Conversion, {"entity": "site", "earlier_kinds": {"floor": None}, "upkeep": True, "final": False}),
        (Task, {"domain": "customer", "action": "merge", "arguments": {"golden_id": 1}}),
    ],
)
def test_the_details_that_the_first_release_stored_still_load(kind, stored):
    details = kind.of(Load(details=stored))
    assert {name: getattr(details, name) for name in stored} == stored
