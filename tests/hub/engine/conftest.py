import pytest

from hub.batches.approval import approve_batch
from hub.batches.report import report
from hub.queues.queue import work_until
from hub.undo.input import undo_batch
from tests.hub.engine.helpers import batch_of


@pytest.fixture
def undo():
    return lambda earlier, **options: report(work_until(undo_batch(batch_of(earlier), "test", **options)))


@pytest.fixture
def approve():
    return lambda earlier: report(work_until(approve_batch(batch_of(earlier), "test")))
