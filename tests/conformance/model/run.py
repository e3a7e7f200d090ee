"""The commands: each reads a snapshot and adds records."""

import itertools
import json
import pkgutil
from collections import Counter
from dataclasses import dataclass, field, replace

from .code_attempt import CodeAttempt
from .declaration import Declaration, Input, Relation, get_template
from .records import OPERATOR, Attempt, Judgment, OperatorRecord, Records, RejectedError
from .schedule import Snapshot

MAX_RUNS_PER_CALL = 100


@dataclass
class AdvanceResult:
    """What one advance did."""

    ran: list = field(default_factory=list)  # (job, the snapshot that it ran in)
    handouts: list = field(default_factory=list)
    withheld: list = field(default_factory=list)
    failures: dict = field(default_factory=dict)  # attempt id: cause
    stops: list = field(default_factory=list)  # (kind, the jobs that the stop may name)


class Run:
    """The model of a run, with one method for each command."""

    def __init__(self, declaration, files):
        self.declaration = declaration
        self.snapshot = Snapshot(declaration, Records(dict(files), declaration.definitions))
        self._clock = itertools.count(1)
        self._written = {}
        self._problems = set()

    @property
    def records(self):
        return self.snapshot.records

    def _record(self, **changes):
        self.snapshot = Snapshot(self.declaration, replace(self.records, **changes))

    def edit(self, path, content):
        self._record(files=self.records.files | {path: content})

    def amend(self, *documents):
        """Replace the type and the plan, unless that changes the job of an open attempt."""
        if self.records.files["instruction.txt"] is None:
            raise RejectedError("a required file is missing")
        if documents == self.declaration.documents:
            return
        declaration = Declaration(*documents, self.declaration.revision + 1)
        old, new = self.declaration.definitions, declaration.definitions
        for attempt in self.records.list_open_attempts():
            if old[name := get_template(attempt.job)] != new.get(name):
                raise RejectedError("a changed job is open")
        self.declaration = declaration
        self._record(definitions=new)

    def write(self, attempt_id, outputs, has_problem):
        if has_problem:
            self._problems.add(attempt_id)
        self._written[attempt_id] = self._written.get(attempt_id, {}) | outputs

    def advance(self, results=(), max_open=None, hold=()):
        if any(self.records.find_attempt(attempt_id) is None for attempt_id, _ in results):
            raise RejectedError("unknown attempt")
        call = AdvanceResult()
        for attempt_id, outcome in results:
            attempt = self.records.find_attempt(attempt_id)
            if attempt.state == "open":
                self._close(call, attempt, outcome)
        self._run_code_jobs(call)
        if not call.stops:
            self._open_handouts(call, max_open, hold)
            call.stops += [
                (self.snapshot.get_state(job), {job.name})
                for job in self.snapshot.list_halted_jobs()
            ]
            if cycle := self.snapshot.find_wait_cycle():
                call.stops.append(("cycle", cycle))
            call.stops += [("max-failed", {n}) for n in self.snapshot.templates_over_failure_limit]
            call.stops += [("approval", {j.name}) for j in self.snapshot.jobs_awaiting_approval]
        return call

    def _close(self, call, attempt, outcome):
        job = self.declaration.get_job(attempt.job)
        outputs = self._written.get(attempt.id, {})
        if outcome == "failed":
            self._fail(call, attempt, "reported failure")
        elif job.outputs[0] not in outputs:
            self._fail(call, attempt, "missing output")
        elif any(
            source.kind == "file" and self.snapshot.read(job, source) != attempt.pins[name]
            for name, source in job.inputs.items()
        ):
            lost = replace(attempt, outputs=outputs, is_lost=True)
            self._fail(call, lost, "file edited under an attempt")
        elif self._is_unchanged_answer(job, attempt, outputs):
            self._fail(call, attempt, "unchanged answer")
        else:
            has_problem = attempt.id in self._problems
            self._store(attempt, state="completed", outputs=outputs, has_problem=has_problem)

    def _is_unchanged_answer(self, job, attempt, outputs):
        if attempt.pins["refusal"] is None:
            return False
        previous = self.records.get_completion(job).outputs
        return all(previous.get(name) == content for name, content in outputs.items())

    def _fail(self, call, attempt, cause):
        self._store(attempt, state="failed")
        call.failures[attempt.id] = cause
        if not self.snapshot.is_failure_tolerated(self.declaration.get_job(attempt.job)):
            call.stops.append(("failure", {attempt.job}))

    def _store(self, attempt, **changes):
        earlier = [a for a in self.records.attempts.get(attempt.job, ()) if a.id != attempt.id]
        stored = replace(attempt, time=next(self._clock), **changes)
        self._record(attempts=self.records.attempts | {attempt.job: (*earlier, stored)})

    def _make_attempt(self, job):
        number = len(self.records.list_attempts(job)) + 1
        pins, count = self.snapshot.get_pins(job), self.snapshot.count_attempts_on_inputs(job) + 1
        definition = self._get_definition(job.name)
        return Attempt(f"{job.name}@{number}", job.name, "open", 0, pins, definition, count)

    def _get_definition(self, name):
        return self.declaration.definitions.get(get_template(name))

    def _run_code_jobs(self, call):
        runs = Counter()
        while not call.stops:
            if self.snapshot.judgment_cycle:
                call.stops.append(("circle", self.snapshot.judgment_cycle))
                return
            code_jobs = (job for job in self.snapshot.jobs if not job.is_model)
            job = next(
                (job for job in code_jobs if self.snapshot.get_state(job) == "runnable"), None
            )
            if job is None:
                return
            if runs[job.name] == MAX_RUNS_PER_CALL:
                call.stops.append(("runaway", set(runs)))
                return
            runs[job.name] += 1
            call.ran.append((job, self.snapshot))
            self._run_code_job(call, job)

    def _run_code_job(self, call, job):
        attempt = self._make_attempt(job)
        view = CodeAttempt(self.declaration, job, attempt.pins)
        try:
            outputs = pkgutil.resolve_name(job.handler)(view) or {}
            judgments = list(view.iter_judgments(outputs))
            for fields in judgments:
                own = fields["role"] == job.role
                latest = outputs[job.outputs[0]] if own else self._get_latest_output(fields["role"])
                fields["installs"] = self._is_installing(fields, latest)
        except (RejectedError, ConnectionError) as error:
            self._fail(
                call, attempt, "handler failure" if isinstance(error, OSError) else "bad judgment"
            )
            return
        if self._is_unchanged_answer(job, attempt, outputs):
            self._fail(call, attempt, "unchanged answer")
            return
        self._store(attempt, state="completed", outputs=outputs)
        basis = tuple((source, attempt.pins[name]) for name, source in job.get_triggers().items())
        for number, fields in enumerate(judgments, 1):
            self._add_judgment(f"{attempt.id}.{number}", job.name, attempt.id, basis, fields)

    def _get_latest_output(self, role):
        return self.records.get_latest_output(self.declaration.get_producing_job(role))

    def _is_installing(self, fields, latest):
        role, version = fields["role"], fields["version"]
        if fields["outcome"] != "accepted" or version != latest:
            return False
        for name, choices in self.declaration.get_role(role).get("choices", {}).items():
            if json.loads(version).get(name) not in choices:
                raise RejectedError(f"{name} is not among its choices")
        if role == self.declaration.roster:
            keys = [item["key"].casefold() for item in json.loads(version)["items"]]
            if len(set(keys)) < len(keys):
                raise RejectedError("repeated key")
        return True

    def _add_judgment(self, judgment_id, judge, attempt_id, basis, fields):
        judgment = Judgment(
            judgment_id,
            judge,
            attempt_id,
            next(self._clock),
            basis=basis,
            definition=self._get_definition(judge),
            **fields,
        )
        self._record(judgments=(*self.records.judgments, judgment))

    def _open_handouts(self, call, max_open, hold):
        for job in self.snapshot.list_jobs_in("runnable"):
            is_full = max_open is not None and len(self.records.list_open_attempts()) >= max_open
            if job.key and self.snapshot.templates_over_failure_limit:
                continue
            if is_full or job.name in hold or get_template(job.name) in hold:
                call.withheld.append(job)
            else:
                call.handouts.append(self._make_attempt(job))
                self._store(call.handouts[-1])

    def judge(self, role, outcome, findings="", scope=(), override=False, version=None):
        """`override` names the refusals of the latest output that are in force."""
        job = self.declaration.get_producing_job(role)
        latest = self.records.get_latest_output(job)
        if latest is None:
            raise RejectedError("nothing to judge")
        named = [
            r for r in self.snapshot.get_active_refusals(job) if override and r.version == latest
        ]
        inherited = [
            relation
            for r in named
            for relation in r.scope
            if self.snapshot.get_member(relation.get_other_end(role))
        ]
        relations = [*map(Relation.parse, scope)] or inherited
        ends = {relation: relation.get_other_end(role) for relation in relations}
        fields = {
            "role": role,
            "version": version or latest,
            "outcome": outcome,
            "findings": findings,
            "scope": {relation: self.snapshot.get_member(end) for relation, end in ends.items()},
            "overrides": tuple(refusal.id for refusal in named),
        }
        if None in fields["scope"].values():
            raise RejectedError("no member at the other end")
        if self._is_repeated_veto(job, fields):
            return
        fields["installs"] = self._is_installing(fields, latest)
        sources = [Input("role", end) for end in ends.values()]
        if fields["version"] == latest:
            sources.append(Input("output", job.name, job.outputs[0]))
        basis = tuple((source, self.snapshot.read(None, source)) for source in sources)
        if fields["installs"] and self.snapshot.is_exhausted(job):
            self.waive(job.name)
        self._add_judgment(f"operator+{next(self._clock)}", OPERATOR, None, basis, fields)

    def _is_repeated_veto(self, job, fields):
        active_refusal = self.records.get_unanswered_refusal(job)
        return (
            active_refusal is not None
            and active_refusal.is_veto
            and active_refusal.scope.keys() == fields["scope"].keys()
            and all(
                getattr(active_refusal, f) == fields[f] for f in ("outcome", "version", "findings")
            )
        )

    def waive(self, name):
        job = self.declaration.get_job(name)
        if self.records.is_open(job):
            raise RejectedError("the job is open")
        self._record(waivers=(*self.records.waivers, self._make_operator_record(job)))

    def rerun(self, name):
        job = self.declaration.get_job(name)
        if self.records.is_open(job) or self.records.is_at_attempt_limit(job):
            raise RejectedError("the job is open, or has reached max-attempts")
        self._record(reruns=(*self.records.reruns, self._make_operator_record(job)))

    def cancel(self, name):
        job = self.declaration.get_job(name)
        if job.key is None:
            raise RejectedError("not an instance of a template")
        if self.records.is_open(job):
            self._store(self.records.list_attempts(job)[-1], state="failed")
        self.waive(name)
        self._record(cancellations=(*self.records.cancellations, self._make_operator_record(job)))

    def _make_operator_record(self, job):
        pins, definition = self.snapshot.get_pins(job), self._get_definition(job.name)
        return OperatorRecord(job.name, next(self._clock), pins, definition)
