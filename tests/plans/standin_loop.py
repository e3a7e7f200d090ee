"""A small coordinator that answers every hand-out with the stand-in worker."""

import shutil
import sysconfig
from pathlib import Path

import hornwork
from hornwork.plans.standin.__main__ import answer_handout

STANDARD_LIBRARY = Path(sysconfig.get_paths()["stdlib"])


def copy_of(package, directory):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(STANDARD_LIBRARY / package, directory / package, ignore=ignored)


def settle(run, worker=lambda handout: answer_handout(handout.prompt)):
    """Advance until nothing is handed out. Gives the last status and the jobs handed out."""
    handed, results = [], []
    while (status := hornwork.advance(run, results)).handouts:
        for handout in status.handouts:
            worker(handout)
        handed += [handout.job for handout in status.handouts]
        results = [hornwork.AttemptResult(h.attempt, model="stand-in") for h in status.handouts]
    return status, handed
