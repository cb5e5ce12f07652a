"""Checks an input's renames, and splits landed rows into rounds where their order around a rename matters."""

from collections import defaultdict
from collections.abc import Iterable

from psycopg.sql import SQL, Literal

from hub.db.statements import execute
from hub.engine import check
from hub.engine.input_table import InputTable
from hub.engine.state import Run
from hub.hooks import hooks_for

MAX_ROUNDS = 40
"""Each round makes temporary tables, and PostgreSQL has a limited number of locks for those."""

OrderedRow = tuple[int, str | None, str, str | None, bool, list[str | None]]
"""A row's number, publisher, key and new key; whether it must be written by itself; and the keys of its parents."""


def check_renames(run: Run, table: InputTable) -> None:
    if "new_key" not in table.sent:
        return
    stored = check.find_stored(run, table, table.entity, "stored", SQL("incoming.key"))
    if table.repeats != "combine":
        same_publisher = SQL("other.publisher = incoming.publisher" if table.entity.keyed_by_publisher else "true")
        check.reject(run, table, "reject_clashing_renames", same_publisher=same_publisher)
        check.reject(run, table, "reject_creates_under_new_keys", same_publisher=same_publisher, find_stored=stored)
    run.sql(
        "note_renames",
        {"entity": table.entity.history_name},
        input=table.name,
        renames=table.beside("renames"),
        find_stored=stored,
        find_holder=check.find_stored(run, table, table.entity, "holder", SQL("incoming.new_key")),
    )


def earlier_rounds(run: Run, table: InputTable) -> list[InputTable]:
    """Move the landed rows that must be written before others into tables of their own, in the order of writing.

    A rename comes after the earlier rows of its old and its new key, and before their later rows. A delete is ordered
    in the same way if a hook has to see it, since combining it with a later row would hide it.
    """
    hooked = [hooks_for(table.entity.history_name, "delete", moment) for moment in ("before", "after")]
    deletes_wait = "operation" in table.sent and any(hooked)
    if table.repeats != "combine" or table.copied < 2 or not ("new_key" in table.sent or deletes_wait):
        return []
    own = [field for field in table.sent_references if field in table.entity.hierarchies]
    parents = [
        SQL("hub_items(incoming.attributes ->> {})" if field.many else "ARRAY[incoming.attributes ->> {}]").format(
            field.name
        )
        for field in own
    ]
    rows = run.sql(
        "find_entangled",
        {"entity": table.entity.name, "deletes_wait": deletes_wait, "all_rows": bool(own)},
        input=table.name,
        publisher=SQL("publisher" if table.entity.keyed_by_publisher else "NULL::text"),
        parents=SQL(" || ").join([SQL("ARRAY[]::text[]"), *parents]),
    )
    rounds = _rounds_of(rows, is_hierarchy=bool(own))
    if not rounds:
        return []
    moved = table.beside("earlier")
    run.sql("take_earlier_rows", {"rows": list(rounds), "rounds": list(rounds.values())}, input=table.name, moved=moved)
    check.reject(run, table, "reject_late_rounds", {"most": MAX_ROUNDS}, moved=moved)
    numbers = sorted(number for number in set(rounds.values()) if number < MAX_ROUNDS)
    return [table.round(SQL("{} WHERE round = {}").format(moved, Literal(number))) for number in numbers]


def _rounds_of(rows: Iterable[OrderedRow], is_hierarchy: bool) -> dict[int, int]:
    """The round of each row that cannot be written in the last one.

    Such a row has a key that a later round needs, or is past the limit. In a hierarchy, any row may be a parent.
    """
    next_round: dict[tuple[str | None, str], int] = defaultdict(int)
    last_round: dict[tuple[str | None, str], int] = defaultdict(lambda: -1)
    placed = []
    for row, publisher, key, new_key, stands_alone, parent_keys in rows:
        keys = [(publisher, each) for each in (key, new_key) if each]
        parents = [(publisher, each) for each in parent_keys if each]
        number = max(last_round[each] + 1 if stands_alone else next_round[each] for each in keys)
        number = max([number, *(next_round[each] for each in parents)])
        for each in parents:
            # A later rename of the parent may share this row's round, but may not come before it.
            last_round[each] = max(last_round[each], number - 1)
        for each in keys:
            last_round[each], next_round[each] = max(last_round[each], number), number + stands_alone
        placed.append((row, number, keys))
    final = max(last_round.values(), default=0)
    return {
        row: number
        for row, number, keys in placed
        if number >= MAX_ROUNDS or number < (final if is_hierarchy else max(last_round[each] for each in keys))
    }


def gather_renames(run: Run, rounds: list[InputTable], table: InputTable) -> None:
    """Let later entities' rows use any key that a record had during the batch, unless another record has it now."""
    if table.repeats != "combine" or "new_key" not in table.sent:
        return
    gathered = table.beside("gathered")
    execute(SQL("CREATE TEMP TABLE {} (LIKE {}) ON COMMIT DROP").format(gathered, table.beside("renames")))
    for each in (*rounds, table):
        run.sql("gather_renames", {"entity": table.entity.name}, gathered=gathered, renames=each.beside("renames"))
    holder = check.find_stored(run, table, table.entity, "holder", SQL("incoming.key"))
    run.sql("keep_former_keys", gathered=gathered, renames=table.beside("renames"), find_holder=holder)
