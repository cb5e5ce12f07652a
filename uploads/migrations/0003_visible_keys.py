"""Input now loses its invisible format characters, so a stored key that has some could no longer be named."""

from django.db import migrations

UNSEEN = r"[\u00ad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff]"
AT_THE_ENDS = r"[\u200c\u200d\s]+"
VISIBLE = f"regexp_replace(regexp_replace(key, '{UNSEEN}', '', 'g'), '^{AT_THE_ENDS}|{AT_THE_ENDS}$', '', 'g')"
MARKED = f"octet_length(key) > length(key) AND key <> {VISIBLE}"

# Where the visible key is taken, the record gets its id behind it, so that a steward can tell the two apart.
RENAME = """
    UPDATE {table} AS record
    SET key = marked.visible || CASE WHEN marked.rank = 1 AND marked.visible <> '' AND NOT EXISTS (
        SELECT FROM {table} AS other WHERE ({scope}, key) = ({scope_of_record}, marked.visible)
    ) THEN '' ELSE format('(%s)', record.id) END
    FROM (
        SELECT id, {visible} AS visible, row_number() OVER (PARTITION BY {scope}, {visible} ORDER BY id) AS rank
        FROM {table} WHERE {marked}
    ) AS marked
    WHERE record.id = marked.id
"""


def rename(table: str, *scope: str) -> str:
    of_record = ", ".join(f"record.{column}" for column in scope)
    return RENAME.format(table=table, scope=", ".join(scope), scope_of_record=of_record, visible=VISIBLE, marked=MARKED)


STATEMENTS = [
    *(rename(table, "location_id") for table in ("hub_site", "hub_source", "hub_event", "hub_user")),
    rename("hub_contribution", "location_id", "domain", "publisher"),
    "UPDATE hub_link SET key = (SELECT key FROM hub_contribution WHERE id = contribution_id)"
    f" WHERE contribution_id IS NOT NULL AND {MARKED}",
    f"""
    WITH marked AS (DELETE FROM uploads_deliveredrow WHERE {MARKED} RETURNING *)
    INSERT INTO uploads_deliveredrow
    SELECT (jsonb_populate_record(NULL::uploads_deliveredrow, to_jsonb(marked) || jsonb_build_object('key', {VISIBLE}))).*
    FROM marked ON CONFLICT DO NOTHING
    """,
]


class Migration(migrations.Migration):
    dependencies = [("uploads", "0002_baseline_per_entity")]

    operations = [migrations.RunSQL(statement, migrations.RunSQL.noop) for statement in STATEMENTS]
