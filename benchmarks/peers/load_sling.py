# /// script
# dependencies = [
#     "sling-linux-arm64; platform_machine == 'aarch64'",
#     "sling-linux-amd64; platform_machine == 'x86_64'",
# ]
# ///
"""Merge a file of sites by key with Sling, a loader written in Go.

Usage: load_sling.py DATABASE_URL FILE
"""

import os
import sys
import sysconfig
from pathlib import Path

url, path = sys.argv[1:]
program = next(Path(sysconfig.get_path("purelib")).glob("sling_linux_*/bin/sling-linux-*"))
program.chmod(0o755)
home = Path("sling").resolve()
settings = {"SLING_DISABLE_TELEMETRY": "true", "SLING_HOME_DIR": str(home), "HUB": f"{url}?sslmode=disable"}
source = ["--src-stream", f"file://{Path(path).resolve()}"]
target = ["--tgt-conn", "HUB", "--tgt-object", "public.peer_sling", "--mode", "incremental", "--primary-key", "key"]
os.execve(program, [program, "run", *source, *target], os.environ | settings)
