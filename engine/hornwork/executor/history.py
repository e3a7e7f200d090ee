"""Finds earlier completions for hand-outs, and carries the operator's decisions to new outputs.

rules/reuse.dl decides both.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hornwork.errors import DamagedRunError
from hornwork.executor.attempts import decode_problem
from hornwork.executor.earlier_runs import EarlierRun
from hornwork.executor.pins import pin_inputs
from hornwork.facts.addresses import find_subject_job
from hornwork.facts.reuse import ReuseRequest, get_comparable_parameters
from hornwork.model.enums import Outcome, RecordKind
from hornwork.model.records import Record
from hornwork.model.results import AttemptResult, Usage
from hornwork.scheduler import Scheduler
from hornwork.session import Session
from hornwork.store.run_store import RunStore

_MISS_MESSAGES = {
    "no completion": "it completed no attempt there",
    "refused": "refused there ({})",
    "not accepted": "the output of {} was never accepted there",
    "output changed": "the primary output is now {}",
    "parameter changed": "parameter {} changed",
    "input changed": "input {} changed",
    "model changed": 'it came from the model "{}" (--reuse-any-model takes it)',
}


@dataclass(frozen=True)
class Match:
    """The outcome of looking for an earlier completion that can fill a job's hand-out."""

    job: str
    # For a hit, the attempt and run that first produced the outputs.
    origin: str | None = None
    # For a miss, its cause in each earlier run.
    reason: str = ""
    # For a hit on an open attempt, the result to pass to `advance`.
    result: AttemptResult | None = None


class History:
    """The completions and operator decisions of a run and of the earlier runs that it names.

    A caller that will not call `carry_decisions` sets `skip_vetoed`, so that it is never given an
    output that one earlier run accepted and another vetoed.
    """

    def __init__(
        self,
        session: Session,
        earlier: Sequence[EarlierRun] = (),
        *,
        any_model: bool = False,
        skip_vetoed: bool = False,
    ) -> None:
        self._session, self._earlier, self._any_model = session, earlier, any_model
        self._skip_vetoed = skip_vetoed
        # The jobs whose output the operator judged in an earlier run.
        self._decided_jobs = {
            _get_subject_job(run.store, judgment.role)
            for run in earlier
            if run.error is None
            for record in run.store.records.list_job_records("")
            for judgment in record.judgments
        }
        self._unchecked_jobs = dict.fromkeys(sorted(self._decided_jobs))

    def match(self, name: str, model: str | None = None) -> Match | None:
        """Match the open or next hand-out of the job `name`. A `model` of None matches any.

        Returns None if there is no hit, and no earlier run to give a reason for the miss.
        """
        session = self._session
        head = session.records.get_head(name)
        if not (self._earlier or head.completed) or not session.scheduler.is_reuse_allowed(name):
            return None
        job = session.declaration.require_job(name)
        pins = session.records.get(head.open).pins if head.open else pin_inputs(session, job)
        request = self._build_request(name, pins, None if self._any_model else model)
        if hit := self._find_hit(session, session.scheduler, request):
            return hit
        reasons = []
        for run in self._earlier:
            try:
                if run.error is None and (hit := self._find_hit(run.store, run.scheduler, request)):
                    return hit
                reason = _format_misses(run, name)
            except DamagedRunError as error:
                reason = f"unreadable format: {error}"
            reasons.append(reason if len(self._earlier) == 1 else f"{run.path}: {reason}")
        return Match(name, reason="; ".join(reasons)) if reasons else None

    def note_record(self, record: Record) -> None:
        """Queue the jobs to whose output a decision may apply after `record`."""
        if record.kind == RecordKind.COMPLETED and record.job in self._decided_jobs:
            self._unchecked_jobs[record.job] = None
        for judgment in record.judgments:
            if judgment.outcome == Outcome.REFUSED or self._decided_jobs:
                self._unchecked_jobs[_get_subject_job(self._session, judgment.role)] = None

    def carry_decisions(self) -> None:
        """Record each veto, approval and override that the queued jobs' outputs inherit."""
        while self._unchecked_jobs:
            name, _ = self._unchecked_jobs.popitem()
            if self._session.declaration.find_job(name):
                self._carry_decision(name)

    def _carry_decision(self, name: str) -> None:
        session = self._session
        for kind, subject, version, findings, refusal in session.scheduler.list_open_decisions(
            name
        ):
            completion = session.records.get(session.records.get_head(name).completed or "")
            request = self._build_request(name, completion.pins, None)
            if decision := self._find_decision(request, version, kind, findings):
                self._copy_judgment(*decision, subject, refusal)
                self._unchecked_jobs[name] = None
                return

    def _find_decision(
        self, request: ReuseRequest, version: str, kind: str, findings: str
    ) -> tuple[RunStore, str] | None:
        """Return the first source that has this decision about `version`, and its judgment's id."""
        for store, scheduler in self._iter_sources():
            scheduler.set_reuse_request(request)
            for *decision, judgment_id in scheduler.list_decisions(request.job, version):
                if decision == [kind, findings]:
                    return store, judgment_id
        return None

    def _copy_judgment(self, store: RunStore, judgment_id: str, subject: str, refusal: str) -> None:
        from hornwork.executor.judgments import stage_judgment
        from hornwork.executor.operator_judgments import OperatorDecision, judge_output

        record = store.records.get(judgment_id)
        (judgment,) = record.judgments
        findings = store.versions.read_text(judgment.findings)
        overrides = [refusal] if refusal else []
        pending = stage_judgment(subject, judgment.outcome, (), findings, overrides)
        job = self._session.declaration.require_job(_get_subject_job(self._session, subject))
        with self._session.transaction():
            judge_output(self._session, job, OperatorDecision(pending, by=record.operator))

    def _iter_sources(self) -> Iterator[tuple[RunStore, Scheduler]]:
        yield self._session, self._session.scheduler
        yield from ((run.store, run.scheduler) for run in self._earlier if run.error is None)

    def _build_request(self, name: str, pins: Mapping[str, str], model: str | None) -> ReuseRequest:
        session = self._session
        triggers = session.scheduler.list_triggers(name)
        return ReuseRequest(
            name,
            session.declaration.require_job(name).outputs[0],
            get_comparable_parameters(session.declaration, name),
            {trigger: pins[trigger] for trigger in triggers if trigger in pins},
            model,
        )

    def _find_hit(
        self, store: RunStore, scheduler: Scheduler, request: ReuseRequest
    ) -> Match | None:
        """Return the newest reusable completion whose output the target has not refused."""
        session, name = self._session, request.job
        scheduler.set_reuse_request(request)
        candidates = [
            store.records.get(attempt)
            for attempt, version in scheduler.list_reusable_attempts(name)
            if not session.scheduler.is_output_refused(name, version)
            and not (self._skip_vetoed and self._find_decision(request, version, "veto", ""))
        ]
        if not candidates:
            return None
        record = max(candidates, key=lambda candidate: candidate.seq)
        run_name = f"{os.path.basename(store.run_dir)} ({store.declaration.run_id})"
        origin = record.worker.get("origin", f"{record.id} of run {run_name}")
        if (attempt := session.records.get_head(name).open) is None:
            return Match(name, origin)
        output_names = session.declaration.require_job(name).outputs
        call, problem = record.call, record.notes.get("problem")
        result = AttemptResult(
            attempt,
            model=record.worker.get("model"),
            effort=record.worker.get("effort"),
            origin=origin,
            usage=Usage(**{key: getattr(call, key, None) for key in vars(Usage())}),
            outputs={
                output: store.read_version(version)
                for output, version in record.outputs.items()
                if output in output_names
            },
            problem=problem and decode_problem(store.read_version(problem)),
        )
        return Match(name, origin, result=result)


def _get_subject_job(store: RunStore, subject: str) -> str:
    """Return the name of the job whose output `subject` is, or "" if an amendment removed it."""
    job = find_subject_job(store.declaration, subject)
    return job.name if job else ""


def _format_misses(run: EarlierRun, job: str) -> str:
    if run.error is not None:
        return f"unreadable format: {run.error}"
    misses = sorted(run.scheduler.list_reuse_misses(job))
    messages = (_MISS_MESSAGES[kind].format(detail) for kind, detail in misses)
    return ", ".join(messages) or "its output has been refused in this run"
