"""Extracts an archived run, and reads the status that the release which wrote it reported.

`format_1` has a record of every kind in the full form. `format_1_open` is a short-form run with a
template, open attempts, a veto and a directory input that has an ignored file.
"""

import json
import tarfile
from pathlib import Path

DIRECTORY = Path(__file__).parent


def extract_run(name, destination):
    """Extract `run/` and `library/` of the archive `name`, and return the run's path."""
    with tarfile.open(DIRECTORY / f"{name}.tar.xz") as archive:
        archive.extractall(destination, filter="data")
    return destination / "run"


def read_expected_status(name):
    return json.loads((DIRECTORY / f"{name}.json").read_text())


def summarize_status(status):
    return {
        "run_id": status.run_id,
        "condition": status.condition,
        "members": status.members,
        "open": [handout.attempt for handout in status.open_attempts],
        "refusals": {refusal.id: refusal.findings for refusal in status.refusals},
        "jobs": {job.name: f"{job.state}, attempts: {job.attempts}" for job in status.jobs},
    }
