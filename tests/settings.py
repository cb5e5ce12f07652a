"""Assay's own settings, in a new home: each test process has a database server to itself."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from portal.db.embedded import EmbeddedServer

_home = Path(tempfile.mkdtemp(prefix="assay-test-"))
atexit.register(shutil.rmtree, _home, ignore_errors=True)
atexit.register(EmbeddedServer(_home).stop)

for _name in [name for name in os.environ if name.startswith(("ASSAY_", "AWS_", "DATABASE_URL"))]:
    del os.environ[_name]
os.environ |= {"ASSAY_HOME": str(_home), "ASSAY_LOG_VALUES": "true", "AWS_EC2_METADATA_DISABLED": "true"}
os.environ["ASSAY_OUTBOUND_ALLOW"] = "127.0.0.1/32"
# Without cached bytecode, each of the many child processes takes twice as long to start.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from portal.settings import *  # noqa: E402, F403

# Child processes find this home through the environment.
os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
