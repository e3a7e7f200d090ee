"""A run on disk and its model, advanced in lockstep."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

import hornwork

from . import handlers
from .actions import Advance, Edit
from .model.declaration import Declaration
from .model.records import RejectedError
from .model.run import Run
from .plan_builder import FILES

TMPFS_DIRECTORY = Path("/dev/shm")


@dataclass
class Step:
    """One action, with the results from the model and from the engine."""

    action: object
    before: object  # The model's snapshots.
    after: object = None
    call: object = None  # The model's result of an advance.
    rejected: bool = False
    status: object = None  # The engine's result of an advance.
    error: Exception | None = None
    previous_report: object = None  # The engine's inspections.
    report: object = None

    def list_new_judgments(self):
        return self.after.records.judgments[len(self.before.records.judgments) :]


class History:
    """Applies each action to a real run and to the model."""

    def __init__(self, generated_plan):
        self.generated_plan = generated_plan
        self.steps = []
        self.handouts = {}
        self._root = Path(
            tempfile.mkdtemp(dir=TMPFS_DIRECTORY if TMPFS_DIRECTORY.is_dir() else None)
        )
        self.library = self._root / "library"
        self.run_dir = self._root / "run"
        files = {path: versions[0] for path, versions in FILES.items()}
        self.model = Run(Declaration(generated_plan.type, generated_plan.plan), files)
        self.report = None

    def start(self):
        self.library.mkdir()
        for path, content in self.model.records.files.items():
            Edit(path, content).on_engine(self)
        self.write_plan(self.generated_plan)
        hornwork.start_run(self.run_dir, self.library / "plan.yaml")
        self.report = hornwork.inspect(self.run_dir)

    def write_plan(self, generated_plan):
        for name, document in vars(generated_plan).items():
            (self.library / f"{name}.yaml").write_text(_dump_yaml(document))

    def apply_action(self, action):
        step = Step(action, self.model.snapshot, previous_report=self.report)
        self.steps.append(step)
        try:
            step.call = action.on_model(self.model)
        except RejectedError:
            step.rejected = True
        step.after = self.model.snapshot
        try:
            step.status = action.on_engine(self)
        except hornwork.InputError as error:
            step.error = error
        if isinstance(action, Advance) and step.status:
            self.handouts |= {handout.attempt: handout for handout in step.status.handouts}
        step.report = self.report = hornwork.inspect(self.run_dir)
        return step

    def close(self):
        handlers.failing_jobs.clear()
        shutil.rmtree(self._root)


def _dump_yaml(document):
    # The JSON round trip copies shared objects, which YAML would write as aliases.
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(json.loads(json.dumps(document)), Dumper=dumper, sort_keys=False)
