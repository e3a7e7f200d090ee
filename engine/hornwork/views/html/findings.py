"""Findings of judges, failed attempts, problem files and worker calls that gave no answer."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hornwork.facts.addresses import find_subject_job
from hornwork.model.enums import InputKind, Outcome, RecordKind
from hornwork.model.records import Judgment, Record
from hornwork.text import compute_sha256
from hornwork.views.html.documents import TextExcerpt, make_excerpt, read_output
from hornwork.views.html.history import RunHistory
from hornwork.views.html.limits import PageLimits, Selection, TruncatedList
from hornwork.views.reader import RunReader
from hornwork.views.show import get_judgment_status

EMPTY_FINDINGS = compute_sha256(b"")
_NOTE_TITLES = {"problem": "The worker's problem", "traceback": "Traceback", "output": "Printed"}
# The kind and the description of a row, by record kind.
_RECORD_ROWS: dict[str, tuple[str, str]] = {
    RecordKind.FAILED: ("failed", "It failed"),
    RecordKind.COMPLETED: ("problem", "It completed, and its worker reported a problem"),
    RecordKind.CALLED: ("no answer", "The worker gave no answer, which used no attempt"),
    RecordKind.INTERRUPTED: ("interrupted", "The process ended before the handler returned"),
}
_Source = tuple[Record, Judgment | None]


@dataclass(frozen=True)
class FindingRow:
    """A judgment with findings, or a record that reports an error."""

    id: str
    time: float
    kind: str
    subject: str
    description: str
    status: str
    # Whether it is a refusal in force, or a failure that the run still reports.
    is_active: bool
    excerpts: list[TextExcerpt]
    judge: str = ""
    # The output that was refused, or that a failed attempt left.
    output: TextExcerpt | None = None
    # The writer's next completion after a refusal, and its outputs other than the primary one.
    answered_by: str = ""
    is_changed: bool = False
    answers: list[TextExcerpt] = field(default_factory=list)


class FindingBuilder:
    """Builds the rows of the findings section and of a review."""

    def __init__(self, reader: RunReader, history: RunHistory, limits: PageLimits) -> None:
        self._reader, self._history, self._limits = reader, history, limits

    def build_rows(self, selection: Selection) -> TruncatedList[FindingRow]:
        """Return the selected rows: active ones, then other errors, then acceptances."""
        scheduler = self._reader.scheduler
        active_ids = {
            refusal for _, refusal in scheduler.list_refusals() + scheduler.list_output_refusals()
        }
        active_ids.update(scheduler.get_failures().values())
        active_ids.update(scheduler.get_unresolved_problems().values())

        def get_rank(source: _Source) -> tuple[bool, bool]:
            record, judgment = source
            is_acceptance = judgment is not None and judgment.outcome == Outcome.ACCEPTED
            return (judgment or record).id not in active_ids, is_acceptance

        def get_search_text(source: _Source) -> str:
            record, judgment = source
            return f"{judgment.id} {judgment.role}" if judgment else f"{record.id} {record.job}"

        def make_row(source: _Source) -> FindingRow:
            record, judgment = source
            if judgment:
                return self.make_judgment_row(judgment)
            return self.make_record_row(record, record.id in active_ids)

        sources = sorted(self._iter_sources(), key=get_rank)
        return selection.select_rows(sources, get_search_text, make_row, self._limits.findings)

    def _iter_sources(self) -> Iterator[_Source]:
        for record in reversed(self._history.records):
            is_clean = record.kind == RecordKind.COMPLETED and "problem" not in record.notes
            if record.kind in _RECORD_ROWS and not is_clean:
                yield record, None
            for judgment in record.judgments:
                if judgment.outcome == Outcome.REFUSED or judgment.findings != EMPTY_FINDINGS:
                    yield record, judgment

    def make_judgment_row(self, judgment: Judgment) -> FindingRow:
        """Return the row of `judgment`, with the output that it refused and the answer to it."""
        reader, max_length = self._reader, self._limits.text_length
        record, text = (
            reader.records.get(judgment.record),
            reader.versions.read_text(judgment.findings),
        )
        job = find_subject_job(reader.declaration, judgment.role)
        status = get_judgment_status(reader, judgment)
        writer = job.name if job and judgment.outcome == Outcome.REFUSED else None
        refused = self._history.find_completion(writer or "", judgment.version)
        answer = self._history.find_next_completion(writer or "", record.seq)
        judge = self._format_judge(record, judgment)
        scope = f", for {', '.join(judgment.scope)}" if judgment.scope else ""
        return FindingRow(
            id=judgment.id,
            time=record.time,
            kind=judgment.outcome,
            subject=judgment.role,
            description=f"Version {judgment.version[:12]}, by {judge}{scope}",
            status=status,
            is_active=status == "in force",
            excerpts=[make_excerpt("Findings", text, judgment.id, max_length)] * bool(text.strip()),
            judge=judge,
            output=refused and self._read_primary_output(refused, "The refused output"),
            answered_by=answer.id if answer else "",
            is_changed=bool(answer and self._history.has_changed_output(answer.id)),
            answers=[read_output(reader, answer, n, max_length) for n in [*answer.outputs][1:]]
            if answer
            else [],
        )

    def _format_judge(self, record: Record, judgment: Judgment) -> str:
        """Name the operator, or the judging job with the verifier whose verdict it applied."""
        if record.operator:
            return f"{record.operator} ({judgment.judge})"
        job = self._reader.declaration.find_job(judgment.judge)
        specs = job.inputs.values() if job else ()
        verifiers = [spec.target for spec in specs if spec.kind == InputKind.ATTEMPT]
        role = self._reader.declaration.find_role(judgment.role)
        if len(verifiers) == 1 and role and verifiers != [role.filler]:
            return f"{verifiers[0]} (through {judgment.judge})"
        return judgment.judge

    def make_record_row(self, record: Record, is_active: bool) -> FindingRow:
        """Return the row of a failure, a problem file, an interruption or an unanswered call."""
        reason = record.reason or (record.call and record.call.error) or ""
        texts = {"Reason": reason}
        for name, title in _NOTE_TITLES.items():
            text = (
                self._reader.versions.read_text(record.notes[name]) if name in record.notes else ""
            )
            texts[title] = "" if text.strip() == reason else text
        kind, description = _RECORD_ROWS[record.kind]
        effect = "stops the run" if record.kind == RecordKind.FAILED else "withholds publication"
        uncertainty = ", and cannot tell whether its effect took place" * record.uncertain
        return FindingRow(
            id=record.id,
            time=record.time,
            kind=kind,
            subject=record.job,
            description=description + uncertainty,
            status=effect if is_active else "",
            is_active=is_active,
            excerpts=[
                make_excerpt(title, text, record.id, self._limits.text_length)
                for title, text in texts.items()
                if text
            ],
            output=self._read_primary_output(record, "Its output"),
        )

    def _read_primary_output(self, record: Record, title: str) -> TextExcerpt | None:
        if not record.outputs:
            return None
        name = next(iter(record.outputs))
        excerpt = read_output(self._reader, record, name, self._limits.text_length)
        return excerpt._replace(title=f"{title}, {record.id}:{name}")
