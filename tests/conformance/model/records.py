"""The records of a run. A version is its bytes, or a tuple where the engine writes the bytes."""

import hashlib
from dataclasses import dataclass, field

from .declaration import get_template

OPERATOR = "(operator)"


def compute_sha256(content):
    return hashlib.sha256(content).hexdigest()


class RejectedError(Exception):
    """The command or the attempt breaks a rule, and changes nothing."""


@dataclass(frozen=True)
class Pin:
    """The version of an input."""

    version: object
    role: str | None = None  # Set for what can be a subject or the other end of a relation.
    members: tuple = ()  # (role, bytes) for each member behind a fold or a coverage input.


@dataclass(frozen=True)
class Attempt:
    """An attempt in its latest state."""

    id: str
    job: str
    state: str  # open, completed or failed
    time: int
    pins: dict
    definition: list
    # Its position, from 1, among consecutive attempts on the same inputs.
    count: int
    outputs: dict = field(default_factory=dict)
    has_problem: bool = False
    # It failed because a file input changed; its outputs are handed on as `previous`.
    is_lost: bool = False


@dataclass(frozen=True, eq=False)
class Judgment:
    """An acceptance or refusal of one version."""

    id: str
    judge: str
    attempt: str | None
    time: int
    role: str
    version: bytes
    outcome: str
    findings: str
    scope: dict  # relation: the version at its other end
    overrides: tuple
    basis: tuple  # (input, pin) for each input whose change makes the judgment stale
    installs: bool
    definition: list | None  # Of the judge; None for the operator.
    needs_approval: bool = False

    @property
    def accepts(self):
        return self.outcome == "accepted"

    @property
    def is_veto(self):
        return self.judge == OPERATOR and not self.accepts


@dataclass(frozen=True)
class OperatorRecord:
    """A waiver, cancellation or rerun request, with the job's inputs and definition then."""

    job: str
    time: int
    pins: dict
    definition: list


@dataclass(frozen=True)
class Records:
    """The immutable state of a run."""

    files: dict
    definitions: dict  # Those of the current revision, by declared job.
    attempts: dict = field(default_factory=dict)  # job: its attempts, oldest first
    judgments: tuple = ()
    waivers: tuple = ()
    cancellations: tuple = ()
    reruns: tuple = ()

    def is_amended(self, job_name, record):
        """Return whether the definition of a job has changed since `record`."""
        return self.definitions.get(get_template(job_name)) != record.definition

    def get_previous_outputs(self, job):
        """Return the outputs of the last completion, or of an attempt lost since the baseline."""
        baseline, completion = self.get_baseline(job), self.get_completion(job)
        time = baseline.time if baseline else 0
        lost = get_last([a for a in self.list_attempts(job) if a.is_lost and a.time > time])
        return (lost or completion).outputs if lost or completion else {}

    def get_rerun(self, job, since):
        """Return the last request to rerun `job` that is later than the record `since`."""
        time = since.time if since else 0
        return get_last([r for r in self.reruns if r.job == job.name and r.time > time])

    def list_attempts(self, job):
        return self.attempts.get(job.name, ())

    def find_attempt(self, attempt_id):
        attempts = self.attempts.get(attempt_id.partition("@")[0], ())
        return next((attempt for attempt in attempts if attempt.id == attempt_id), None)

    def list_open_attempts(self):
        return [attempts[-1] for attempts in self.attempts.values() if attempts[-1].state == "open"]

    def is_open(self, job):
        return any(attempt.state == "open" for attempt in self.list_attempts(job)[-1:])

    def list_completions(self, job):
        return [attempt for attempt in self.list_attempts(job) if attempt.state == "completed"]

    def get_completion(self, job):
        return get_last(self.list_completions(job))

    def get_latest_output(self, job):
        completion = self.get_completion(job)
        return completion.outputs.get(job.outputs[0]) if completion and job.outputs else None

    def list_baselines(self, job):
        """The completions and waivers: each settles the job for the inputs that it pinned."""
        waivers = [waiver for waiver in self.waivers if waiver.job == job.name]
        return sorted(self.list_completions(job) + waivers, key=lambda baseline: baseline.time)

    def get_baseline(self, job):
        return get_last(self.list_baselines(job))

    def get_failure(self, job):
        """The job's last closed attempt, if it failed and was not waived."""
        attempt = get_last([record for record in self.list_attempts(job) if record.state != "open"])
        baseline = self.get_baseline(job)
        if (
            attempt
            and attempt.state == "failed"
            and not (baseline and baseline.time > attempt.time)
        ):
            return attempt
        return None

    def is_at_attempt_limit(self, job):
        return job.max_attempts is not None and len(self.list_attempts(job)) >= job.max_attempts

    def list_judgments(self, role, version):
        return [
            record for record in self.judgments if record.role == role and record.version == version
        ]

    def is_superseded(self, refusal):
        if not refusal.is_veto and self.is_amended(refusal.judge, refusal):
            return True
        for later in self.list_judgments(refusal.role, refusal.version):
            if not later.accepts or later.time < refusal.time:
                continue
            if refusal.id in later.overrides:
                return True
            if refusal.is_veto and later.judge == OPERATOR:
                return True
            if not refusal.is_veto and later.scope.keys() >= refusal.scope.keys():
                return True
        return False

    def list_vetoes(self, role, version):
        judgments = self.list_judgments(role, version)
        return [record for record in judgments if record.is_veto and not self.is_superseded(record)]

    def get_refusal(self, job):
        judgments = self.list_judgments(job.role, self.get_latest_output(job))
        latest = get_last([judgment for judgment in judgments if not judgment.accepts])
        return None if latest is None or self.is_superseded(latest) else latest

    def get_unanswered_refusal(self, job):
        refusal = self.get_refusal(job)
        if refusal and all(
            record.pins["refusal"] != Pin(refusal) for record in self.list_baselines(job)
        ):
            return refusal
        return None


def get_last(items):
    return items[-1] if items else None
