"""A location's stored records of one entity, in memory and by key."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice

import polars as pl
import psycopg
from psycopg.sql import NULL, SQL, Identifier

from hub.db.statements import Statements, database, planner
from hub.engine.state import Run
from hub.records.read import owned
from hub.schema.entities import Entity

statements = Statements(__file__)

BLOCK_ROWS = 100_000
MAX_TARGETS = 2_000_000
"""At most this many records are kept in memory. A row that names another one goes through the plan."""

TARGET = {"key": pl.String, "id": pl.Int64, "site": pl.Int64, "zone": pl.Categorical}


def _hashed(keys: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"hash": keys.hash(1), "check": keys.hash(2)})


class Targets:
    """Finds stored records by key without asking the database each time. To save memory, it keeps 128-bit hashes."""

    def __init__(self, run: Run, entity: Entity, publisher: str | None = None) -> None:
        """Each publisher of a domain has keys of its own."""
        self.run, self.entity, self.publisher = run, entity, publisher

    @cached_property
    def _known(self) -> pl.DataFrame:
        self.run.flush()
        # After a large load the statistics are out of date, and PostgreSQL would sort the table for each block.
        with planner(enable_sort=False):
            return pl.concat(islice(self._blocks(), MAX_TARGETS // BLOCK_ROWS)).sort("hash")

    def expect(self, keys: Iterable[pl.Series], draw_ids: Callable[[int], pl.Series]) -> None:
        """Give an id to each of these keys that has no record yet. If they are too many to keep, none gets one."""
        room, new = MAX_TARGETS - self._known.height, []
        for some in keys:
            new.append(_hashed(some.filter(self.lacks(some))))
            if (room := room - new[-1].height) <= 0:
                return
        coming = pl.concat(new).unique(maintain_order=True)
        coming = coming.with_columns(id=draw_ids(coming.height))
        self._known = pl.concat([self._known, coming], how="diagonal").sort("hash")

    def _blocks(self) -> Iterator[pl.DataFrame]:
        of_publisher = SQL(" AND publisher = %(publisher)s" if self.publisher else "")
        query = statements.compose(
            "read_targets",
            table=Identifier(self.entity.table),
            owned=owned(self.run.location, self.entity, "target") + of_publisher,
            site=Identifier("site_id" if self.entity.belongs_to else "id"),
            zone=Identifier(self.entity.zone_field) if self.entity.zone_field else NULL,
        )
        place = {"publisher": self.publisher, "after": "", "limit": BLOCK_ROWS}
        while True:
            [(lines,)] = psycopg.Cursor(database()).execute(query.as_bytes(), place, binary=True, prepare=False)
            records = pl.read_csv(lines, separator="\t", quote_char=None, schema=TARGET)
            yield records.hstack(_hashed(records["key"])).drop("key")
            if records.height < BLOCK_ROWS:
                return
            place["after"] = records["key"][-1]

    def _look_up(self, keys: pl.Series) -> pl.DataFrame:
        sought, known = _hashed(keys), self._known
        at = known["hash"].search_sorted(sought["hash"])
        nearest = known.select(pl.all().gather(at.set(at == known.height, None)))
        is_found = (nearest["hash"] == sought["hash"]) & (nearest["check"] == sought["check"])
        return nearest.select(pl.when(is_found).then(pl.col("id", "site", "zone")))

    def lacks(self, keys: pl.Series) -> pl.Series:
        """Which keys surely have no record."""
        return self._look_up(keys)["id"].is_null() & (self._known.height < MAX_TARGETS)

    def ids(self, keys: pl.Series) -> pl.Series:
        return self._look_up(keys)["id"]

    def find(self, items: pl.DataFrame) -> pl.DataFrame:
        """For each `row`: the `ids` of its keys in order, the `site` that they share and its `zone`.

        All are null unless each `key` is known.
        """
        found = self._look_up(items["key"]).with_columns(row=items["row"])
        if found.height == found["row"][-1] + 1:
            return found.select("site", "zone", ids=pl.col("id").cast(pl.String))
        id, site = pl.col("id"), pl.col("site")
        lists = found.sort("row", "id").group_by("row", maintain_order=True)
        return lists.agg(id.cast(pl.String), pl.first("zone"), site=site.min(), last_site=site.max()).select(
            "zone", site=pl.when(site == pl.col("last_site")).then(site), ids=id.list.join(",", ignore_nulls=False)
        )
