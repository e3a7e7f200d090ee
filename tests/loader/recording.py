"""Runs a short-form plan to a fixed point, and records which model jobs were handed out."""

import json

import yaml

import hornwork
from tests.support.harness import read_directory, save_file

ACCEPT = "decision: accept\n"


class RecordingRun:
    """A run of the YAML texts `type_roles` and `plan`, whose library also has `files`."""

    def __init__(self, directory, type_roles, plan, files=None):
        self.library, self.run = directory / "library", directory / "run"
        documents = {
            "type.yaml": json.dumps({"roles": yaml.safe_load(type_roles)}),
            "plan.yaml": json.dumps({"type": "type.yaml", **yaml.safe_load(plan)}),
            "i.md": "Write it.\n",
        }
        for name, text in (documents | (files or {})).items():
            self.edit(name, text)
        hornwork.start_run(self.run, self.library)
        # For each job, the content of each input of its last hand-out.
        self.inputs = {}

    def edit(self, name, text):
        save_file(self.library / name, text)

    def advance(self, answer=lambda handout: "{}"):
        """Answer every hand-out, accepting for a verifier. Return the jobs handed out."""
        jobs, results = [], []
        while handouts := (status := hornwork.advance(self.run, results)).handouts:
            results = [hornwork.AttemptResult(handout.attempt) for handout in handouts]
            for handout in handouts:
                jobs.append(handout.job)
                paths = {
                    name: path for name, path in handout.inputs.items() if path and path.is_file()
                }
                self.inputs[handout.job] = {name: path.read_bytes() for name, path in paths.items()}
                text = ACCEPT if handout.verdict_format else answer(handout)
                save_file(next(iter(handout.outputs.values())), text)
        self.status = status
        return jobs

    def read_json(self, job, name):
        return json.loads(self.inputs[job][name])

    def read_member(self, path):
        return read_directory(self.run / "artifact")[path].decode()
