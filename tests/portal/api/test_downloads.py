from django.db import connection

from hub.db import side_connection
from hub.db.statements import database
from tests.portal.api.helpers import refusal
from uploads.writers import export


def test_an_export_whose_session_ends_half_way_is_an_error_and_no_short_file(api, upload, monkeypatch):
    upload("sites.csv", "key\nA\n")
    copied = export.copied

    def ended_half_way(*arguments):
        yield from copied(*arguments)
        with side_connection.connect() as other:
            other.execute("SELECT pg_terminate_backend(%s, 10000)", [database().info.backend_pid])
        yield from copied(*arguments)

    monkeypatch.setattr(export, "copied", ended_half_way)
    answer = api.get("exports/site?format=jsonl")
    connection.close()
    assert refusal(answer) == (503, "database_unavailable")
