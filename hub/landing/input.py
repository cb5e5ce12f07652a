"""The input `rows`: the landed rows of a load."""

from contextlib import closing
from itertools import starmap

from hub.db.side_connection import side_connection
from hub.db.statements import execute
from hub.engine.outcome import Outcome
from hub.engine.staging import Staging
from hub.engine.state import Run
from hub.landing.reader import Reader
from hub.landing.spelling import Speller
from hub.landing.tables import landed_columns
from hub.models import Batch
from hub.schema.fields import ATTRIBUTE
from hub.schema.header_names import GOLDEN_ID


def stage(run: Run, staging: Staging) -> None:
    columns = landed_columns(run.load)
    for entity in (entity for entity in run.configuration.all_entities.values() if entity.name in columns):
        part, speller = staging.open_part(entity.name, repeats="combine"), Speller(run, entity)
        # The batch's own connection is busy with the engine's COPY. The load is closed, so both see the same rows.
        with closing(Reader(side_connection(), run.load, entity, columns[entity.name]).chunks()) as chunks:
            for cells, faults in starmap(speller.respell, chunks):
                part.columns |= {name: name.removeprefix(ATTRIBUTE) for name in cells.columns if name != "line"}
                part.add(cells, faults=faults)
                run.progress("reading", rows=staging.rows)
        if GOLDEN_ID in part.table.sent:
            continue
        if others := [f"'{header}'" for name, header in part.columns.items() if name.startswith(ATTRIBUTE)]:
            run.note("info", "attributes", f"Kept as text attributes: {', '.join(others)}.", entity=entity.name)


def ended(run: Run, outcome: Outcome) -> None:
    if outcome.status in Batch.APPLIED:
        load = {"location": run.location.pk, "load": run.load.pk}
        execute("SELECT assay_clear_landing(%(location)s, %(load)s)", load, prepare=True)
