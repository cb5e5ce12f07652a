from django.db import migrations, models

NEW_KEY = "ALTER TABLE uploads_deliveredrow DROP CONSTRAINT uploads_deliveredrow_pkey, ADD PRIMARY KEY ({})"


class Migration(migrations.Migration):
    dependencies = [("uploads", "0001_initial")]

    operations = [
        migrations.AddField(
            "feedrun",
            "ending",
            models.JSONField(null=True, help_text="How its file ended, to tell whether the next one was cut off."),
        ),
        migrations.AddField(
            "deliveredrow",
            "beside",
            models.TextField(
                db_collation="C",
                db_default="",
                help_text="Empty for the feed's own entity, else another that its rows hold.",
            ),
        ),
        # Django cannot alter a composite primary key itself.
        migrations.RunSQL(
            NEW_KEY.format("feed_id, beside, key"),
            NEW_KEY.format("feed_id, key"),
            state_operations=[
                migrations.AlterField(
                    "deliveredrow",
                    "pk",
                    models.CompositePrimaryKey(
                        "feed_id", "beside", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                )
            ],
        ),
    ]
