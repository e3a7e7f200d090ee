"""python -m tests.store.formats: writes the archive of the current store format.

Run it only while that format is unreleased.
"""

import json
import os
import sqlite3
import tarfile
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import hornwork
from hornwork import AttemptResult, Usage
from hornwork.store.database import DATABASE_FILE
from hornwork.store.schema import FORMAT, encode_with_checksum
from tests.store.formats.fixture import DIRECTORY, summarize_status
from tests.support.harness import RunHarness, write_library
from tests.support.plan_builders import make_model_job, make_roster_plan, make_verified_plan

NAME = f"format_{FORMAT}"


def build_run(root):
    """Record a drive, usage, the operator's acts and an amendment, and leave an attempt open."""
    roster_plan = make_roster_plan("a", "café", "c", partial=True)
    roster_plan["jobs"]["check-review"] = roster_plan["jobs"].pop("check")
    plan = make_verified_plan(**roster_plan["jobs"]) | {"files": roster_plan["files"]}
    plan["roles"] |= roster_plan["roles"]
    harness = RunHarness(root, plan)

    def answer(handout):
        usage = Usage(input_tokens=10, output_tokens=2, cost_usd=0.25)
        return hornwork.WorkerResult(f"Text of {handout.attempt}.", usage=usage, model="some-model")

    hornwork.drive(harness.run, worker=answer, max_calls=50)
    hornwork.judge(harness.run, "review[a]", outcome="accepted", content=b"Edited.", by="ada")
    harness.cancel("review[c]")
    plan["jobs"]["note"] = make_model_job(parameters={"topic": "{param:topic}"})
    write_library(harness.library, **plan)
    hornwork.amend(harness.run, parameters={"topic": "tides"})
    hornwork.rerun(harness.run, "review[café]")
    hornwork.judge(harness.run, "report", outcome="refused", findings="Say more.", by="ada")
    harness.advance()
    results = [
        AttemptResult("note@1", "failed", "No source."),
        harness.write("review[café]", "Réussi"),
    ]
    harness.advance(*results)
    harness.waive("note")
    harness.advance()
    return harness


def replace_root(run, root):
    """Replace `root` in every stored path, so that the archive names no machine."""
    with closing(sqlite3.connect(run / DATABASE_FILE, isolation_level=None)) as connection:
        for table in ("declarations", "records", "state"):
            query = f"SELECT data FROM {table} WHERE instr(data, ?)"
            for (data,) in connection.execute(query, (str(root),)).fetchall():
                row = encode_with_checksum(json.loads(data.replace(str(root), f"/{NAME}")))
                connection.execute(
                    f"UPDATE {table} SET data = ?, checksum = ? WHERE data = ?", (*row, data)
                )
        connection.execute("VACUUM")
    for path in (*run.glob("handouts/*/prompt.md"), run / "handouts/.location"):
        path.write_text(path.read_text().replace(str(root), f"/{NAME}"))


def filter_entry(entry):
    if os.path.basename(entry.name) in ("__pycache__", "cache.sqlite"):
        return None
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    with tempfile.TemporaryDirectory() as name, chdir(name):
        harness = build_run(root := Path(name).resolve())
        status = json.dumps(summarize_status(harness.status), indent=1)
        (DIRECTORY / f"{NAME}.json").write_text(status + "\n")
        replace_root(harness.run, root)
        with tarfile.open(DIRECTORY / f"{NAME}.tar.xz", "w:xz") as archive:
            for directory in (harness.run, harness.library):
                archive.add(directory, directory.name, filter=filter_entry)


if __name__ == "__main__":
    main()
