from typing import Any

import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models

# Stewards' earlier decisions become answers, so that a rematch keeps them.
FROM_DECISIONS = """
WITH decided AS (
    SELECT link.*, reason ->> 'steward' AS action, (reason ->> 'batch')::bigint AS batch, past.row AS before,
           (SELECT coalesce(merged_into, id) FROM hub_goldenrecord WHERE id = past.golden_id) AS left_golden
    FROM hub_link AS link
    JOIN hub_superseded AS past ON past.record_id = link.id AND past.kind = 'link'
        AND past.until = (link.reason ->> 'batch')::bigint
    WHERE reason ? 'steward' AND link.golden_id IS NOT NULL
), said AS (
    SELECT decided.id, other.id AS other_id, true AS same
    FROM decided, LATERAL (
        SELECT id FROM hub_link
        WHERE golden_id = decided.golden_id AND state = 'live' AND reason IS DISTINCT FROM decided.reason
        ORDER BY id LIMIT 1
    ) AS other
    WHERE action IN ('link', 'merge')
    UNION ALL
    SELECT decided.id, other.id, false
    FROM decided, LATERAL (
        (SELECT id FROM hub_link WHERE golden_id = left_golden AND pinned ORDER BY state <> 'live', id LIMIT 3)
        UNION
        SELECT record_id FROM hub_superseded
        WHERE kind = 'link' AND golden_id = left_golden AND until > decided.batch AND ("row" -> 'pinned')::boolean
    ) AS other
    WHERE action = 'split'
    UNION ALL
    SELECT decided.id, (candidate #>> '{}')::bigint, false
    FROM decided, jsonb_path_query(before, '$.candidates[*].with') AS candidate
    WHERE action = 'create' AND before ->> 'cause' IN ('uncertain_match', 'several_matches')
)
INSERT INTO hub_answer (location_id, domain, one_id, other_id, same, batch)
SELECT decided.location_id, decided.domain, least(said.id, other_id), greatest(said.id, other_id), same, max(batch)
FROM said JOIN decided USING (id) JOIN hub_link AS other ON other.id = other_id
WHERE same = (other.golden_id IS NOT DISTINCT FROM decided.golden_id)
GROUP BY 1, 2, 3, 4, 5
ORDER BY max(batch)
"""


def _key(to: str, **options: Any) -> Any:
    return models.ForeignKey(
        db_constraint=False,
        db_index=False,
        on_delete=django.db.models.deletion.DO_NOTHING,
        related_name="+",
        to=to,
        **options,
    )


class Migration(migrations.Migration):
    dependencies = [("hub", "0007_declined_batches")]

    operations = [
        migrations.CreateModel(
            name="Answer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("domain", models.TextField(db_collation="C")),
                ("same", models.BooleanField(help_text="Null if the steward cannot tell.", null=True)),
                ("batch", models.BigIntegerField()),
                (
                    "withdrawn_by",
                    models.BigIntegerField(help_text="The batch that replaced it or took it back.", null=True),
                ),
                ("location", _key("hub.location")),
                ("one", _key("hub.link")),
                ("other", _key("hub.link", help_text="Its id is the greater of the two.")),
            ],
            options={"indexes": [models.Index(fields=["location", "domain", "one", "other"], name="answer_of_pair")]},
            managers=[("unscoped", django.db.models.manager.Manager())],
        ),
        migrations.RunSQL(FROM_DECISIONS, migrations.RunSQL.noop),
    ]
