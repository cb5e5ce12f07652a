from collections import Counter

import pytest

from hub.batches.approval import approve_batch
from hub.batches.report import report
from hub.engine.fast_path.shortcuts import Shortcuts
from hub.queues.queue import work_until
from hub.undo.input import undo_batch
from tests.hub.engine.helpers import batch_of


@pytest.fixture
def undo():
    return lambda earlier, **options: report(work_until(undo_batch(batch_of(earlier), "test", **options)))


@pytest.fixture
def approve():
    return lambda earlier: report(work_until(approve_batch(batch_of(earlier), "test")))


@pytest.fixture
def small_chunks(monkeypatch):
    def from_cells(cells, block_bytes=200):
        monkeypatch.setattr("hub.engine.fast_path.shortcuts.CREATE_FROM_CELLS", cells)
        monkeypatch.setattr("hub.engine.fast_path.shortcuts.SKIP_FROM_CELLS", cells)
        monkeypatch.setattr("hub.engine.fast_path.shortcuts.GATHERED_ROWS", 7)
        monkeypatch.setattr("hub.engine.part.WORTH_A_THREAD_CELLS", cells)
        monkeypatch.setattr("uploads.readers.text.BLOCK_BYTES", block_bytes)
        monkeypatch.setattr("hub.engine.shelf.CELLS_IN_MEMORY", 100)

    return from_cells


@pytest.fixture
def taken(monkeypatch):
    """How many rows have taken each shortcut, by entity."""
    rows, finish = Counter(), Shortcuts.finish

    def counting(shortcuts):
        effects = finish(shortcuts)
        name, table = shortcuts.entity.name, shortcuts.table
        rows[name, "created"] += effects.counts[name].created
        rows[name, "skipped"] += table.rows - table.copied - effects.counts[name].created
        return effects

    monkeypatch.setattr(Shortcuts, "finish", counting)
    return rows
