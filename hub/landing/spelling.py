"""Gives landed attributes the spelling that they already have: `Floor` goes into a stored `floor`, not beside it."""

import polars as pl

from hub.engine.state import Run
from hub.landing.reader import FIRST_BLOCK_ROWS, LandedBlock
from hub.records.stored_attributes import stored_attribute_names
from hub.schema.entities import Entity
from hub.schema.fields import ATTRIBUTE, fold
from hub.schema.values.lists import SPACES


class Speller:
    def __init__(self, run: Run, entity: Entity) -> None:
        self.run, self.entity = run, entity
        self.spellings: dict[str, str] = {}
        """For each attribute's column as it was sent, the one that it goes into."""

    def respell(self, cells: pl.DataFrame, faults: pl.DataFrame) -> LandedBlock:
        sent = [name for name in cells.columns if name.startswith(ATTRIBUTE)]
        if new := [name for name in sent if name not in self.spellings]:
            self._choose(new, cells)
        for name in sent:
            if (spelling := self.spellings[name]) == name:
                continue
            values = cells[name]
            if spelling in cells.columns:
                if (values.is_not_null() & cells[spelling].is_not_null()).any():
                    self.spellings[name] = name  # A row has both spellings, so they are two attributes.
                    continue
                values = values.fill_null(cells[spelling])
            cells = cells.drop(name).with_columns(values.alias(spelling))
            faults = faults.with_columns(pl.col("column").replace(name, spelling))
        return cells, faults

    def _choose(self, names: list[str], cells: pl.DataFrame) -> None:
        """Choose each name's spelling: the stored one, or else the first to arrive, as with a batch for each row."""
        self.run.flush()
        wanted = {name.removeprefix(ATTRIBUTE) for name in names}
        stored = stored_attribute_names(self.run.location, self.entity, wanted, self._few_keys(cells))
        stored -= {declared.name for declared in self.entity.declared}
        known = [*(ATTRIBUTE + name for name in sorted(stored)), *self.spellings.values()]
        alike = {fold(name): name for name in reversed(known)}
        for name in sorted(names, key=lambda name: cells[name].is_not_null().arg_max() or 0):
            self.spellings[name] = name if name in known else alike.setdefault(fold(name), name)

    def _few_keys(self, cells: pl.DataFrame) -> list[str] | None:
        """The keys of a small load, or None. Looking at their records first often spares a scan of the location."""
        if cells["line"][-1] >= FIRST_BLOCK_ROWS:
            return None
        keys = [cells["key"]] if "key" in cells.columns else []
        if (origin := self.entity.field["key"].computed_from) in cells.columns:
            keys.append(cells[origin].str.to_lowercase())
        return [key for column in keys for key in column.drop_nulls().str.strip_chars(SPACES)]
