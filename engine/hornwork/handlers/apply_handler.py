"""`apply`: turns a verifier's verdict into judgments of the versions that it was handed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from hornwork.errors import InputError
from hornwork.handlers.blockers import BlockerList, RefusalDocument, format_blockers, read_refusal
from hornwork.handlers.candidates import VERIFIES, PinnedMember
from hornwork.handlers.check_handler import record_judgment, run_checks
from hornwork.handlers.metadata import declare_handler
from hornwork.handlers.validation import APPLIED, validate_apply_jobs
from hornwork.handlers.verdicts import Verdict, parse_verdict
from hornwork.model.enums import InputKind, Outcome

if TYPE_CHECKING:
    from hornwork import CodeAttempt


@declare_handler(safe_to_try=True, validate_jobs=validate_apply_jobs)
def apply(attempt: CodeAttempt) -> dict[str, bytes]:
    """Judge the input `verdict` and, if it is valid, the subjects of its `verifies` relations.

    The output `applied`, read back as an input, identifies the last verdict that was applied. A
    rerun then renews acceptances, but does not send a writer the same blockers twice.
    """
    result = run_checks(attempt, "verdict")
    relations = {
        member: target.relation._replace(partner=member.role).name
        for target in result.targets
        if target.relation.kind == VERIFIES
        for member in target.members or ()
    }
    verdict = Verdict({}, [])
    if result.candidate and not _has_accepted(attempt, relations):
        try:
            verdict = parse_verdict(result.candidate.body, result.candidate.fields, [*relations])
        except InputError as error:
            result.findings.append(str(error))
    applied = (attempt.read(APPLIED) if APPLIED in attempt.inputs else None) or b""
    if record_judgment(attempt, "verdict", result):
        previously_applied = applied
        applied = b"".join(attempt.read(name) or b"" for name in _list_attempt_inputs(attempt))
        refusals = _find_active_refusals(attempt, relations)
        for subject, relation in relations.items():
            if not verdict.blockers:
                _accept_subject(attempt, subject, relation, refusals.get(subject))
            elif subject.role in verdict.blockers and applied != previously_applied:
                _refuse_subject(attempt, subject, relation, refusals.get(subject), verdict)
    return {APPLIED: applied} if APPLIED in attempt.outputs else {}


def _list_attempt_inputs(attempt: CodeAttempt) -> list[str]:
    return [name for name, spec in attempt.inputs.items() if spec.kind == InputKind.ATTEMPT]


def _has_accepted(attempt: CodeAttempt, subjects: Iterable[PinnedMember]) -> bool:
    """Return whether this verdict was already applied as an acceptance.

    Such a verdict stands, even if it was written for an earlier verdict format.
    """
    outcomes = attempt.get_previous_outcomes(["verdict", *_list_attempt_inputs(attempt)])
    return any(outcomes.get(subject.role) == Outcome.ACCEPTED for subject in subjects)


def _accept_subject(
    attempt: CodeAttempt, subject: PinnedMember, relation: str, refusal: RefusalDocument | None
) -> None:
    # Any acceptance supersedes an unscoped refusal, but a verdict must not override a failed check.
    if refusal is None or refusal.scope:
        attempt.judge(subject.input, outcome=Outcome.ACCEPTED, scope=[relation])


def _refuse_subject(
    attempt: CodeAttempt,
    subject: PinnedMember,
    relation: str,
    refusal: RefusalDocument | None,
    verdict: Verdict,
) -> None:
    items, limits = verdict.blockers[subject.role], verdict.limits
    if refusal and refusal.blockers and refusal.scope and relation not in refusal.scope:
        # Only the latest refusal reaches the writer, so merge in the other verifier's findings.
        items = list(dict.fromkeys([*refusal.blockers.items, *items]))
        limits = list(dict.fromkeys([*refusal.blockers.limits, *limits]))
    blockers = BlockerList(attempt.version(subject.input) or "", items, limits)
    has_answers = "answers" in attempt.outputs_of(attempt.role(subject.role).filler or "")[1:]
    findings = format_blockers(blockers, has_answers=has_answers)
    attempt.judge(subject.input, outcome=Outcome.REFUSED, scope=[relation], findings=findings)


def _find_active_refusals(
    attempt: CodeAttempt, subjects: Iterable[PinnedMember]
) -> dict[PinnedMember, RefusalDocument]:
    """Return the job's refusal inputs that refer to the versions that the verifier read."""
    input_by_job = {
        spec.target: name for name, spec in attempt.inputs.items() if spec.kind == InputKind.REFUSAL
    }
    refusals = {}
    for subject in subjects:
        name = input_by_job.get(attempt.role(subject.role).filler or "")
        refusal = read_refusal(attempt.read(name)) if name else None
        if refusal and refusal.version == attempt.version(subject.input):
            refusals[subject] = refusal
    return refusals
