"""Runs a command, and writes its seconds and peak memory to a file.

A process of its own, and a small one, because a child starts with its parent's peak as its own.
"""

import os
import sys
import time

figures, *command = sys.argv[1:]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
with open(figures, "w") as file:  # noqa: PTH123
    print(time.perf_counter() - started, megabytes, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
