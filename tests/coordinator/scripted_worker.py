"""A command worker that follows `script.json` in the directory given as its first argument.

The script maps a job to one entry for each launch; the last one repeats. An entry is steps
joined by `+`. Each launch is logged in `journal/`.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

directory = Path(sys.argv[1])
handout = json.loads(Path(os.environ["HORNWORK_HANDOUT"]).read_text())
job, attempt = handout["job"], handout["attempt"]
primary, problem = Path(next(iter(handout["outputs"].values()))), Path(handout["problem"])

attempt_lock = os.open(directory / f"{attempt}.lock", os.O_CREAT | os.O_RDWR)
try:
    fcntl.flock(attempt_lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    (directory / "overlap").touch()

journal = directory / "journal"
launch_index = sum(path.name.startswith(f"{job}@") for path in journal.iterdir())
entry = {
    "attempt": attempt,
    "pid": os.getpid(),
    "wrapper_pid": os.getppid(),
    "arguments": sys.argv[2:],
    "time": time.time(),
}
(directory / f"{attempt}.entry").write_text(json.dumps(entry))
(directory / f"{attempt}.entry").rename(journal / f"{attempt}-{launch_index}")

launches = json.loads((directory / "script.json").read_text()).get(job, ["write"])
for step in launches[min(launch_index, len(launches) - 1)].split("+"):
    action, _, argument = step.partition(" ")
    if action == "write":
        primary.write_text(argument or f"{job} text")
    elif action == "vary":
        primary.write_text(f"{argument} {launch_index}")
    elif action == "problem":
        problem.write_text(argument)
    elif action == "crash":
        sys.exit(f"\x1b[2Jthe service is down for {attempt}")
    elif action == "wait":
        deadline = time.monotonic() + 120
        while not list(directory.glob(argument)) and time.monotonic() < deadline:
            time.sleep(0.02)
    elif action == "ignore-sigterm":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    elif action == "child":
        (directory / "child").write_text(str(subprocess.Popen(["sleep", "120"]).pid))
    elif action == "print":
        sys.stdout.write(argument)
    else:
        assert action == "nothing", action
