"""The new links of a pass that no statement has to look at. They skip its tables, and are copied into their own."""

import polars as pl
from psycopg.sql import Identifier

from hub.engine.fast_path.fingerprints import are_among
from hub.engine.shelf import Pile, Shelf
from hub.engine.state import Run
from hub.golden.scope import Scope


class NewLinks:
    """They wait on disk until matching has placed them."""

    def __init__(self, run: Run, scope: Scope, shelf: Shelf) -> None:
        self.run, self.scope = run, scope
        self._waiting = Pile(shelf)
        self._hashes: list[str] = []
        """The columns that have a hash of each value."""

    def add(self, cleaned: pl.DataFrame, values: pl.DataFrame) -> None:
        """Takes rows with the columns of `certify_cleaned`, and their values with a column for each field."""
        if cleaned.height:
            hashes = values.select(pl.when(pl.all().is_not_null()).then(pl.all().hash()).name.prefix("hash of "))
            self._hashes = hashes.columns
            self._waiting.add(cleaned.select("link_id", "contribution_id", "publisher", "key", "values").hstack(hashes))

    def fullest(self, members: pl.DataFrame) -> pl.Series:
        """Of each `cluster` whose links contradict each other nowhere, the `id` of one that has all their values."""
        if members.is_empty() or not self._hashes:
            return members["id"].clear()
        chunks = self._waiting.columns("link_id", *self._hashes)
        hashes = pl.concat(rows.filter(are_among(rows["link_id"], members["id"])) for rows in chunks)
        links = members.join(hashes, left_on="id", right_on="link_id", how="left", coalesce=False)
        # The value that all of a cluster agree on, or null if none has one. Where they differ, it is what none has.
        own = pl.col(self._hashes)
        agreed = pl.when(own.min().eq_missing(own.max())).then(own.min()).otherwise(0)
        clusters = links.group_by("cluster").agg(agreed, are_all_here=~pl.col("link_id").has_nulls())
        having = links.join(clusters.filter("are_all_here"), ["cluster", *self._hashes], "semi", nulls_equal=True)
        return having.unique("cluster")["id"]

    def ids_by_key(self) -> pl.Series:
        """Within each chunk, in the order of publishers and keys."""
        chunks = (rows.sort("publisher", "key") for rows in self._waiting.columns("link_id", "publisher", "key"))
        return pl.concat([pl.Series(dtype=pl.Int64), *(rows["link_id"] for rows in chunks)])

    def store(self, decided: pl.DataFrame) -> pl.Series:
        """Write those that are decided, and give their ids.

        `decided` has the columns of `certify_decided`, in the order of `id`. A link that has to wait in quarantine goes
        to `certify_cleaned` after all.
        """
        copy, written = self.run.copier.copy, [decided["id"].clear()]
        own = {"location_id": self.run.location.pk, "domain": self.scope.name, "first_batch": self.run.batch.pk}
        constants = [pl.lit(value).alias(name) for name, value in own.items()]
        ids = decided["id"]
        marks = [are_among(rows.to_series(), ids) for rows in self._waiting.columns("link_id")]
        for rows in self._waiting.picked(marks):
            rows = rows.drop(self._hashes)
            places = decided.select("golden_id", "founds", "reason")[ids.search_sorted(rows["link_id"])]
            is_linked = places["golden_id"].is_not_null()
            copy(Identifier("certify_cleaned"), rows.filter(~is_linked).with_columns(is_new=True))
            links = rows.hstack(places).filter(is_linked).rename({"link_id": "id"})
            copy(Identifier("hub_link"), links.drop("founds").with_columns(constants))
            # Where there is nothing to choose from, the golden record is written at once.
            founded = links.filter("founds").select(pl.col("golden_id").alias("id"), "values", *constants)
            copy(Identifier("hub_goldenrecord"), founded.sort("id"))
            written.append(links["id"])
        return pl.concat(written)
