import json
import stat
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
import yaml
from django.core.files.storage import default_storage
from django.db import connection

from hub.errors import Refused
from hub.models import Batch
from hub.queues.queue import cancel_batch
from portal.access import accounts
from portal.db import backup, dumps
from portal.db.database import server_major
from portal.db.programs import find_program
from tests.paths import ROOT
from tests.system import sample_hub
from uploads.models import StoredFile

STORED = sorted((Path(__file__).parent / "backups").glob("*.zip"))


@pytest.fixture(scope="module")
def original(new_location, succeed, tmp_path_factory):
    """A backup, the secrets of its sample location, and that location's description."""
    location, path = new_location(), tmp_path_factory.mktemp("backup") / "hub.zip"
    secrets = sample_hub.fill(location)
    succeed("backup", path)
    described = sample_hub.describe(secrets)
    cancel_batch(Batch.objects.of(location).get(status="queued"))
    return path, secrets, described


@pytest.fixture
def check_restore(succeed):
    def check(path, secrets, described, installation):
        succeed("restore", path, env=installation)
        look = (
            "import json; from tests.system.sample_hub import *; "
            f"print(json.dumps([describe({secrets!r}), carry_on({secrets!r})]))"
        )
        restored, created = json.loads(succeed("shell", "--no-imports", "--command", look, env=installation))
        assert restored == described
        assert created == ["LANDED", "QUEUED"]

    return check


def test_a_hub_moves_to_an_outside_database_with_all_that_it_had(original, check_restore, outside_database):
    check_restore(*original, outside_database("CREATEROLE"))


@pytest.mark.parametrize("path", STORED, ids=[path.stem for path in STORED])
def test_the_backup_of_each_version_is_restored_into_a_new_home(path, check_restore, new_home):
    check_restore(path, **json.loads(path.with_suffix(".json").read_text(encoding="utf-8")), installation=new_home())


def test_only_its_owner_can_read_a_backup(original):
    assert stat.S_IMODE(original[0].stat().st_mode) == 0o600


def test_a_restore_never_overwrites(original):
    with pytest.raises(Refused, match="never overwrites"):
        backup.restore(original[0])


def rewrite(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name, content in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, content)
    return target


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"key,name\nA,B\n"]
)
def test_a_cut_or_foreign_file_is_refused(original, tmp_path, damage):
    (tmp_path / "damaged").write_bytes(damage(original[0].read_bytes()))
    with pytest.raises(Refused, match="damaged"):
        backup.restore(tmp_path / "damaged")


def test_one_wrong_bit_is_refused(original, tmp_path):
    data = bytearray(original[0].read_bytes())
    data[data.index(b"PGDMP") + 1000] ^= 1
    (tmp_path / "damaged").write_bytes(data)
    with pytest.raises(Refused, match="damaged"):
        backup.restore(tmp_path / "damaged")


def test_a_backup_that_lacks_a_stored_file_is_refused(original, tmp_path):
    with pytest.raises(Refused, match="damaged"):
        backup.restore(rewrite(original[0], tmp_path / "less", lambda members: dict(list(members.items())[1:])))


def test_the_backup_of_a_newer_version_is_refused(original, tmp_path):
    def newer(members):
        manifest = json.loads(members["manifest.json"])
        manifest["migrations"].append(["hub", "9999_future"])
        return members | {"manifest.json": json.dumps(manifest)}

    with pytest.raises(Refused, match="newer Assay"):
        backup.restore(rewrite(original[0], tmp_path / "newer", newer))


def test_a_dump_that_fails_half_way_leaves_the_database_empty(original, assay, outside_database):
    outside = outside_database()
    with psycopg.connect(outside["DATABASE_URL"], autocommit=True) as database:
        database.execute("CREATE TABLE hub_site ()")
        refused = assay("restore", original[0], env=outside)
        assert (refused.returncode, "hub_site" in refused.stderr) == (1, True)
        assert database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall() == [
            ("hub_site",)
        ]


def elsewhere(action):
    """On a connection of its own, as another process would."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(action).result()
        pool.submit(lambda: connection.close()).result()


def test_files_and_database_agree_although_the_hub_is_in_use(location, upload, tmp_path, monkeypatch):
    upload("sites.csv", "key\nERASED\n")
    erased = StoredFile.objects.of(location).get().content.name
    copy_in, dump = backup._copy_in, dumps.dump

    def erase_first(archive, name):
        if name == erased:
            elsewhere(lambda: StoredFile.objects.of(location).get().content.delete())
        return copy_in(archive, name)

    def upload_first(snapshot, out):
        elsewhere(lambda: upload("sites.csv", "key\nLATE\n"))
        return dump(snapshot, out)

    monkeypatch.setattr(backup, "_copy_in", erase_first)
    monkeypatch.setattr(dumps, "dump", upload_first)
    manifest = backup.back_up(tmp_path / "hub.zip")

    late = StoredFile.objects.of(location).latest("pk").content.name
    dumped = stored_files_in(zipfile.ZipFile(tmp_path / "hub.zip").read("database.dump"))
    for name in (erased, late):
        assert name not in [*manifest.files, *manifest.missing_files]
        assert name not in dumped


def stored_files_in(dump):
    command = [find_program("pg_restore", server_major()).path, "--file=-", "--data-only", "--table=uploads_storedfile"]
    return subprocess.run(command, input=dump, capture_output=True, check=True).stdout.decode()


def test_a_file_that_the_store_has_lost_is_named_and_stops_no_backup(location, upload, assay, tmp_path):
    upload("sites.csv", "key\nA\n")
    lost = StoredFile.objects.of(location).get()
    default_storage.delete(lost.content.name)
    ended = assay("backup", tmp_path / "hub.zip")
    assert (ended.returncode, lost.content.name in ended.stderr) == (0, True)
    lost.content.delete()


def test_a_login_that_another_owner_made_works_in_a_copy_and_can_be_cut_off(
    original, check_restore, succeed, outside_database, tmp_path
):
    """Assay may not alter this role. It is the same after a `pg_upgrade` from PostgreSQL 15."""
    copy, secrets = outside_database(), original[1]
    check_restore(*original, copy)
    place = ("--location", accounts.find_token(secrets["token"]).location)
    (tmp_path / "more.toml").write_text('[entities.event.attributes]\nwing = { kind = "text" }')
    succeed("configure", tmp_path / "more.toml", *place, env=copy)
    login = {"user": secrets["user"], "password": secrets["password"], "autocommit": True}
    with psycopg.connect(copy["DATABASE_URL"], **login) as client:
        client.execute("SELECT wing FROM events")
        succeed("sql-access", "--revoke", *place, env=copy)
        with pytest.raises(psycopg.ProgrammingError):
            client.execute("SELECT wing FROM events")
    with pytest.raises(psycopg.OperationalError, match="permission denied"):
        psycopg.connect(copy["DATABASE_URL"], **login)


def test_no_container_sets_up_the_database_before_a_restore():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    assert {name for service in services.values() for name in service.get("depends_on", ())} == {"database"}


def test_a_secret_is_restored_without_being_readable_in_the_backup(location, new_home, succeed, tmp_path):
    path, home = tmp_path / "hub.zip", new_home()
    succeed("secret", "set", "connections.partner", "--location", location, input="hunter2")
    succeed("backup", path)
    with zipfile.ZipFile(path) as archive:
        dump = archive.extract(backup.DUMP, tmp_path)
    as_sql = subprocess.check_output([find_program("pg_restore", server_major()).path, "--file=-", dump])
    assert b"connections.partner" in as_sql and b"hunter2" not in as_sql
    succeed("restore", path, env=home)
    read = (
        "from hub.upkeep.locations import get_location; from uploads.connections.secrets import read_secrets; "
        f"print(read_secrets(get_location('{location}'), 'connections.partner'))"
    )
    assert succeed("shell", "--no-imports", "--command", read, env=home) == "['hunter2']\n"
