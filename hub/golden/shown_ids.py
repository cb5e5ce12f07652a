"""What users call a golden record: its id or, if it is a mastered record, its key. SQL has `hub_shown_id`."""

from collections.abc import Iterable

from hub.models import MasteredKey


def shown_ids(golden_ids: Iterable[int | None]) -> dict[int, str]:
    ids = [id for id in golden_ids if id]
    return {id: str(id) for id in ids} | dict(MasteredKey.unscoped.filter(pk__in=ids).values_list("pk", "key"))


def shown_id(golden_id: int) -> str:
    return shown_ids([golden_id])[golden_id]
