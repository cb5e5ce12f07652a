"""The order in which a batch writes: each entity after those that it refers to, then the deletes the other way round.

A domain is certified in its place in that order, so what comes later can refer to its golden records.
"""

from collections.abc import Mapping, Sequence

from hub.engine.effects import Effects
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.engine.upsert import Upsert, Writer
from hub.golden.tasks import bears_on_domains


def write_in_order(run: Run, tables: Mapping[str, InputTable], others: Sequence[Writer], effects: Effects) -> Effects:
    """Write the input tables, and run the other writers. Adds to `effects`, which is what the batch has done so far."""
    certifier = None
    if bears_on_domains(run, tables):
        from hub.golden.certification.run import Certifier  # With Polars, which a plain undo does without.

        certifier = Certifier(run, tables)
    deleting: list[Writer] = []
    for entity in run.queue_entities:
        writers = [writer for writer in others if writer.entity.name == entity.name]
        if entity.name in tables and tables[entity.name].copied:
            writers.append(Upsert(run, tables[entity.name], tables))
        for writer in writers:
            effects += writer.write()
        if entity.input.is_certified:
            # Nothing refers to a contribution, so its delete need not wait.
            for writer in writers:
                effects += writer.delete()
            if certifier:
                certifier.certify(entity.name, effects)
        else:
            deleting += writers
    for writer in reversed(deleting):
        effects += writer.delete()
    return effects + certifier.finish() if certifier else effects
