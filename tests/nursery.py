"""Importing takes most of a brief command's time, so this process does it, and forks for each."""

import gc
import json
import os
import signal
import sys
from importlib import import_module

WARM = """
    hypothesis.strategies loky numpy psutil pytest rich.progress rich.table
    ncdfuzz.api ncdfuzz.cli.main ncdfuzz.campaign.run ncdfuzz.data.pairwise ncdfuzz.report.run
"""

os.environ["OPENBLAS_NUM_THREADS"] = "1"
for name in WARM.split():
    import_module(name)
gc.freeze()

for request in sys.stdin:
    if not (pid := os.fork()):
        source, folder, search_path, environment, *logs = json.loads(request)
        break
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
else:
    sys.exit()

os.chdir(folder)
sys.path[:1] = search_path
os.environ.clear()
os.environ |= environment
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
for descriptor, log in enumerate(logs, start=1):
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND), descriptor)
signal.alarm(300)
exec(source, {"__name__": "__main__"})
