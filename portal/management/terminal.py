"""A batch on the terminal: its progress, its report and the exit status."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import connection

from hub.batches.report import COUNTS, NOT_APPLIED, report
from hub.batches.trail import trail
from hub.engine.erased_rows import WAITING_BATCHES
from hub.errors import WrongState
from hub.models import Batch
from hub.queues.queue import cancel_batch, work_until
from hub.upkeep.record_history import batch_changes
from portal.management.base import ACTOR

SHOWN_MESSAGES = 10
SHOWN_CHANGES = 10
FEED_COUNTS = ("old", "new", "added", "updated", "deleted")
DIM, RED, GREEN, YELLOW, CYAN = 2, 31, 32, 33, 36
COLOURS = {"done": GREEN, "warning": YELLOW, "held": YELLOW, "previewed": CYAN, "error": RED, "info": DIM}
OUTCOMES = {
    "done": "applied",
    "warning": "applied, with messages",
    "failed": "nothing was applied",
    "previewed": "nothing was applied",
    "held": "nothing is applied until it is approved",
    "cancelled": "nothing was applied",
    "declined": "nothing was applied",
}


def run_and_report(batch: Batch, as_json: bool) -> int:
    """Work the queue up to this batch, print its report and give the exit status."""
    with _progress_bar() as progress:
        try:
            batch = work_until(batch, progress)
            for waiting in Batch.unscoped.filter(pk__in=batch.extras.get(WAITING_BATCHES, [])):
                work_until(waiting)
        except KeyboardInterrupt:
            # Cancel it, or the next command would find it in the queue and apply it.
            connection.close()
            with suppress(WrongState):
                cancel_batch(batch, ACTOR)
    return print_report(batch, as_json)


def print_report(batch: Batch, as_json: bool) -> int:
    shown = report(batch)
    if as_json:
        if batch.status in Batch.APPROVABLE and batch.keeps_changes:
            shown["changes"] = batch_changes(batch).results
        print(json.dumps(shown))
    else:
        _print_for_people(batch, shown)
    return exit_status(batch)


def exit_status(batch: Batch) -> int:
    # An approval that ends as a preview was stale.
    if not (batch.status in Batch.APPLIED or (batch.status == Batch.Status.PREVIEWED and batch.preview)):
        return 1
    has_faulty_rows = any(counts["rejected"] or counts["quarantined"] for counts in batch.counts.values())
    return 3 if has_faulty_rows or "dropped" in batch.extras else 0


@contextmanager
def _progress_bar() -> Iterator[Callable[[dict[str, Any]], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("waiting for its turn", total=None)

        def show(progress: dict[str, Any]) -> None:
            rows = f", {progress['rows']:,} rows" if progress.get("rows") else ""
            bar.update(task, description=f"Batch {progress.get('batch')}: {progress.get('phase')}{rows}")
            bar.tasks[0].total = None if progress.get("share") is None else 1
            bar.update(task, completed=min(progress.get("share") or 0, 0.999))

        yield show


def _print_for_people(batch: Batch, shown: dict[str, Any]) -> None:
    outcome = f" ({OUTCOMES[batch.status]})" if batch.status in OUTCOMES else ""
    print(_coloured(f"Batch {batch.pk} in {batch.location}: {batch.status}{outcome}", COLOURS.get(batch.status, RED)))
    steps = trail(batch)
    if any(step.actor != ACTOR for step in steps):
        for deed, actor, time in steps:
            print(plain(f"{deed.capitalize()} by {actor} at {time:%Y-%m-%d %H:%M %Z}"))
    if batch.reason:
        print(plain(f"Reason: {batch.reason}"))
    if shown["counts"]:
        rows = shown["counts"].values()
        used = [name for name in (*COUNTS, NOT_APPLIED) if name in COUNTS[:4] or any(row.get(name) for row in rows)]
        table = [["", *(name.replace("_", " ") for name in used)]]
        table += [[name, *(f"{row.get(count, 0):,}" for count in used)] for name, row in shown["counts"].items()]
        _print_table(table)
    for name, counts in shown.get("golden", {}).items():
        done = ", ".join(f"{deed} {count:,}" for deed, count in counts.items() if count)
        if done or name in shown["counts"]:
            print(f"\nGolden records of {name}: {done or 'no change'}")
    if "feed" in shown:
        print("\nFeed: " + ", ".join(f"{name} {shown['feed'][name]:,}" for name in FEED_COUNTS))
    if batch.expired:
        print(f"\nExpired: its {', '.join(batch.expired_parts)}")
    if batch.status in Batch.APPROVABLE and batch.keeps_changes:
        _print_changes(batch, shown["field_changes"])
    _print_messages(shown)
    _print_next_steps(batch)


def _coloured(text: str, code: int) -> str:
    """The report is printed without Rich, whose import would add a twentieth to a small upload."""
    has_colours = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\033[{code}m{text}\033[0m" if has_colours else text


def _print_table(rows: list[list[str]]) -> None:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    print()
    for name, *cells in rows:
        print("", name.ljust(first), *map(str.rjust, cells, widths), sep="  ")


def _print_changes(batch: Batch, field_changes: dict[str, Any]) -> None:
    page = batch_changes(batch, limit=SHOWN_CHANGES)
    if page.results:
        print()
    for entity, fields in field_changes.items():
        for name, change in fields.items():
            cleared = f" and is cleared in {change['cleared']:,}" if change["cleared"] else ""
            print(plain(f"{entity}: {name} changes in {change['changed']:,}{cleared}"))
    for change in page.results:
        before, after = change["before"] or {}, change["after"] or {}
        if change["operation"] == "update":
            details = [f"{name}: {_value(before[name])} -> {_value(value)}" for name, value in after.items()]
        else:
            details = [f"{name}: {_value(value)}" for name, value in after.items() if name != "key"]
        publisher = f" ({change['publisher']})" if change["publisher"] else ""
        print(plain(f"  {change['operation']} {change['entity']} {change['key']}{publisher}  {', '.join(details)}"))
    if page.next:
        print(_coloured(f"  ... and more: assay report {batch.pk} --changes", DIM))


def _print_messages(shown: dict[str, Any]) -> None:
    if shown["messages"]:
        print()
    for message in shown["messages"][:SHOWN_MESSAGES]:
        place = [message["sheet"], message["line"] and f"line {message['line']}", message["column"]]
        if message["key"] and not message["line"] and message["key"] not in message["message"]:
            place[1] = f"'{message['key']}'"
        where = ", ".join(filter(None, place))
        print(_coloured(f"{message['level']:<8}", COLOURS[message["level"]]), end="")
        print(plain(f"{where}: {message['message']}" if where else message["message"]))
    if shown["messages"] and (more := shown["messages_total"] - SHOWN_MESSAGES) > 0:
        print(_coloured(f"... and {more:,} more", DIM))


def _print_next_steps(batch: Batch) -> None:
    location = "" if str(batch.location) == "default/main" else f" --location {batch.location}"
    if batch.load.kind in ("file", "feed") and any(counts["rejected"] for counts in batch.counts.values()):
        print(f"\nTo fix the rejected rows in a workbook: assay report {batch.pk} --errors errors.xlsx{location}")
    for id in batch.extras.get(WAITING_BATCHES, []):
        print(f"\nTo see the rows that wait: assay report {id}{location}")
    if batch.status in Batch.APPROVABLE and batch.keeps_changes:
        print(f"\nTo apply it: assay approve {batch.pk}{location}")


def _value(value: Any) -> str:
    return "(empty)" if value is None else json.dumps(value, ensure_ascii=False)


def plain(text: str) -> str:
    """A cell's escape sequences must not steer the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
