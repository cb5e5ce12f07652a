from hub.batches.approval import approve_batch
from hub.batches.loads import get_batch
from hub.batches.report import report
from hub.queues.queue import work_until
from hub.undo.input import undo_batch

FEED = """
[feeds.estate]
path = "estate/sites*.csv"
entity = "site"
key = ["id"]
"""


def sites(count, **changed):
    """Sites S1, S2... A changed one gets this text after its key, or with None is left out."""
    rows = {f"S{number}": f"Site {number},BE" for number in range(1, count + 1)} | changed
    return "id,name,country\n" + "".join(f"{key},{row}\n" for key, row in rows.items() if row is not None)


def changes(result):
    return tuple(result["feed"][name] for name in ("added", "updated", "deleted"))


def codes(result):
    return {message["code"] for message in result["messages"] if message["level"] != "info"}


def approve(location, result):
    return report(work_until(approve_batch(get_batch(location, result["batch"]), "steward")))


def undo(location, result):
    return report(work_until(undo_batch(get_batch(location, result["batch"]), "steward")))
