"""Stores the backup that every later version must restore: `uv run python -m tests.system.store_backup`."""

import json
import os
from pathlib import Path

import django


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from hub.upkeep.locations import create_location
    from portal.db import backup, database
    from portal.runtime.program import version
    from tests.system import sample_hub

    database.prepare()
    secrets = sample_hub.fill(create_location("sample/main"))
    path = Path(__file__).parent / "backups" / f"{version()}.zip"
    path.parent.mkdir(exist_ok=True)
    backup.back_up(path)
    expected = {"secrets": secrets, "described": sample_hub.describe(secrets)}
    path.with_suffix(".json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", encoding="utf-8")
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
