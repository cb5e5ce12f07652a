"""The contributions of one pass: lists them, reads them a chunk at a time, and cleans them."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import numpy as np
import polars as pl
from psycopg.sql import SQL, Composable, Literal

from hub.db.frames import read_frame
from hub.db.packed import Ids, as_array, unpacked
from hub.db.statements import Statements, commas, database
from hub.engine.prefetch import one_ahead
from hub.engine.state import Run
from hub.golden.certification.checks import Standing
from hub.golden.certification.quality import SentValues
from hub.golden.scope import Scope

statements = Statements(__file__)

CHUNK_CELLS = 500_000
WORK = {
    "link_id": pl.Int64,
    "contribution_id": pl.Int64,
    "publisher": pl.String,
    "key": pl.String,
    "is_new": pl.String,
    "pinned_to": pl.Int64,
}


Chunk = tuple[pl.DataFrame, pl.DataFrame, pl.Series]
"""Rows with the columns of `certify_cleaned`, their values with a column for each field, and which are plain.

A plain row is a new link without a fault, which only has to be matched.
"""


class Work:
    def __init__(
        self,
        run: Run,
        scope: Scope,
        sql: Callable[..., Any],
        touched: Composable,
        has_links: bool,
        needs_a_look: Composable,
    ) -> None:
        """`needs_a_look` holds for each contribution `sent` that statements have to see in `certify_cleaned`."""
        self.run, self.scope, self.has_links, self.needs_a_look = run, scope, has_links, needs_a_look
        published, others = map(unpacked, sql("list_work", touched=touched).fetchone())
        self._unpublished = pl.Series(others).filter(~np.isin(others, published))
        self.ids = pl.Series(np.concatenate([published, others])).sort().unique(maintain_order=True).to_numpy()
        self._fields = {f"field {place}": name for place, name in enumerate(scope.domain.fields)}

    def cleaned(self) -> Generator[Chunk]:
        """PostgreSQL reads the next chunk while the caller works on this one."""
        schema = WORK | dict.fromkeys(
            ["needs_a_look", "undeclared", *self._fields, *Standing.columns(self.scope)], pl.String
        )
        step, connection = max(CHUNK_CELLS // len(schema), 1), database()
        starts = range(0, len(self.ids), step)
        chunks = (read_frame(connection, self._query(self.ids[start : start + step]), schema) for start in starts)
        with closing(one_ahead(chunks) if len(starts) > 1 else chunks) as coming:
            for done, chunk in zip(starts, coming, strict=True):
                self.run.progress(f"cleaning {self.scope.entity.plural}", rows=done, share=done / len(self.ids))
                if chunk.height:
                    yield self._clean(chunk)

    def _clean(self, chunk: pl.DataFrame) -> Chunk:
        sent = SentValues(self.scope, {name: chunk[each] for each, name in self._fields.items()}, chunk["publisher"])
        certified = sent.certified(chunk.select("publisher", "key"), Standing.of(self.scope, chunk))
        published = ~pl.col("contribution_id").is_in(self._unpublished.implode())
        rows = chunk.select(*WORK, published=published).hstack(certified)
        if (undeclared := chunk["undeclared"]).count():
            rows = rows.with_columns(values=_merged(rows["values"], undeclared))
        is_sound = rows["pinned_to"].is_null() & rows["cause"].is_null() & rows["unsure"].is_null()
        values = pl.DataFrame(sent.values | {"undeclared attributes": undeclared})
        return rows, values, is_sound & (rows["is_new"] == "t") & (chunk["needs_a_look"] == "f")

    def _query(self, ids: Ids) -> Composable:
        # New contributions have consecutive ids, and one scan of them is far quicker than a look-up for each.
        scope, gaps = self.scope, np.diff(ids) > 1
        given = {
            "location": scope.location.pk,
            "domain": scope.name,
            "has_links": self.has_links,
            "by_key": scope.domain.match == "key",
            "single_link": sorted(scope.domain.single_link),
            "firsts": as_array(ids[np.append(True, gaps)]),
            "lasts": as_array(ids[np.append(gaps, True)]),
        }
        fields = commas(SQL("attributes ->> {}").format(Literal(name)) for name in self._fields.values())
        # A mastered record's undeclared attributes reach its golden record as fields do.
        undeclared = SQL("nullif(attributes - {}::text[], '{{}}')").format(list(self._fields.values()))
        sent = statements.compose(
            "read_sent",
            fields=fields,
            needs_a_look=self.needs_a_look,
            undeclared=undeclared if scope.entity.is_mastered else SQL("NULL"),
            **{name: Literal(each) for name, each in given.items()},
        )
        return Standing.beside(scope, sent)


def _merged(objects: pl.Series, others: pl.Series) -> pl.Series:
    """JSON objects with the members of the others, which are null or have some."""
    both = objects.str.strip_suffix("}") + "," + others.str.strip_prefix("{")
    return others.zip_with(objects == "{}", both).fill_null(objects)
