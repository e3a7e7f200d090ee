"""Runs a small plan step by step, so that a test makes one change and asserts what ran.

    harness = RunHarness(tmp_path, make_checked_plan())
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    assert harness.members == {"report": "A"}

`plan_builders` builds the plans, and `stub_handlers` is each library's `jobs.py`.
"""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import hornwork
from hornwork import AttemptResult

HANDLERS = Path(__file__).with_name("stub_handlers.py")


class AdvanceSummary(NamedTuple):
    """One call: the code jobs run, the jobs handed out and the jobs stopped, each in order."""

    ran: str = ""
    handed_out: str = ""
    stopped: str = ""


def compute_version(text):
    return hashlib.sha256(as_bytes(text)).hexdigest()


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def save_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(text))


def read_directory(directory):
    """Each file's bytes by its relative path."""
    paths = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def write_library(library, jobs, roles=None, files=None, **plan):
    """Write a plan and its type. Each job's role gets a path; `roles` adds to or replaces that."""
    declared = {}
    for job in jobs.values():
        if role := job.get("role"):
            keyed = {"path": f"{role}/{{key}}.md", "each": job.get("each")}
            declared[role] = keyed if "each" in job else {"path": f"{role}.md"}
    for job in jobs.values():
        if job.get("each") in declared:
            declared[job["each"]]["path"] = f"{job['each']}.yaml"
    for role, extra in (roles or {}).items():
        declared[role] = declared.get(role, {}) | extra
    documents = {
        "type.yaml": json.dumps({"roles": declared}, indent=1),
        "plan.yaml": json.dumps({"type": "type.yaml", **plan, "jobs": jobs}, indent=1),
        "instruction.md": "Write it.\n",
        "jobs.py": HANDLERS.read_bytes(),
    }
    for name, text in (documents | (files or {})).items():
        save_file(library / name, text)
    return library / "plan.yaml"


class RunHarness:
    """A started run, with methods that act as its coordinator, workers and operator."""

    # If set, called as `after_step(harness, description)` after each step that may change the run.
    after_step = None

    def __init__(self, directory, plan, *, files=None, parameters=None):
        """`plan` has `jobs`, and may have `roles`, `files` and the other keys of a plan file."""
        self.run, self.library = directory / "run", directory / "library"
        # The last call's full result, and the last hand-out of each job.
        self.last, self.handouts = None, {}
        files = plan.get("files", {}) | (files or {})
        path = write_library(self.library, **plan | {"files": files})
        hornwork.start_run(self.run, path, parameters)

    # The coordinator and its workers

    def advance(self, *results, **options):
        self.last = last = hornwork.advance(self.run, results, **options)
        self.handouts |= {handout.job: handout for handout in last.handouts}
        closed = ", ".join(f"{result.attempt} {result.outcome}" for result in results)
        self._notify_step(f"advance {closed}".strip())
        handed, stopped = (
            " ".join(entry.job for entry in entries) for entries in (last.handouts, last.stops)
        )
        return AdvanceSummary(" ".join(last.ran), handed, stopped)

    def write(self, job, text=None, *, problem=None, **auxiliary):
        """Write the outputs of the job's last hand-out, and return the result to report."""
        handout = self.handouts[job]
        for name, content in {next(iter(handout.outputs)): text, **auxiliary}.items():
            if content is not None:
                save_file(handout.outputs[name], content)
        if problem is not None:
            save_file(handout.problem, problem)
        return AttemptResult(handout.attempt)

    def submit_outputs(self, texts=(), /, **extra):
        """Write each job's primary output, and report them all in one call."""
        return self.advance(*(self.write(job, text) for job, text in dict(texts, **extra).items()))

    def fail(self, job, reason="the worker crashed"):
        return self.advance(AttemptResult(self.handouts[job].attempt, "failed", reason))

    def read_handout_input(self, job, name):
        """The text of an input in the job's last hand-out, or None if it is absent."""
        path = self.handouts[job].inputs[name]
        return path and path.read_bytes().decode()

    # The operator, and changes to files

    def accept(self, role, **options):
        return self._judge(role, outcome="accepted", **options)

    def refuse(self, role, findings="Not this.", **options):
        return self._judge(role, outcome="refused", findings=findings, **options)

    def waive(self, job):
        hornwork.waive(self.run, job, reason="Good enough.")
        self._notify_step(f"waive {job}")

    def cancel(self, job):
        hornwork.cancel(self.run, job, reason="Not worth it.")
        self._notify_step(f"cancel {job}")

    def edit(self, name, text):
        """Rewrite a library file, or with None delete it."""
        if text is None:
            (self.library / name).unlink()
        else:
            save_file(self.library / name, text)
        self._notify_step(f"edit {name}")

    def inject_handler_failure(self, *jobs):
        """Make the stub handlers of exactly `jobs` raise, without changing any input."""
        save_file(self.library / "outage", "\n".join(jobs))

    # Queries

    @property
    def status(self):
        return hornwork.inspect(self.run)

    @property
    def condition(self):
        return self.status.condition

    @property
    def members(self):
        """Each member's text by role, having checked that `artifact/` holds just these."""
        members = self.status.members
        contents = read_directory(self.run / "artifact").values()
        assert sorted(map(compute_version, contents)) == sorted(members.values())
        texts = {compute_version(data): data.decode() for data in contents}
        return {role: texts[version] for role, version in members.items()}

    @property
    def states(self):
        return {job.name: job.state for job in self.status.jobs}

    @property
    def reason(self):
        """The reason of the last call's only stop."""
        (stop,) = self.last.stops
        return stop.reason

    def output(self, job):
        """The text of a job's primary output while its completion is current."""
        outputs = hornwork.current_outputs(self.run, job)
        return outputs and outputs["text"].decode()

    def _judge(self, role, **options):
        report = hornwork.judge(self.run, role, **options)
        self._notify_step(f"judge {role} {options['outcome']}")
        return report

    def _notify_step(self, description):
        if RunHarness.after_step is not None:
            RunHarness.after_step(self, description)
