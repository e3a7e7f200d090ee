"""`check`: validates a candidate against its role's contract and custom checks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from hornwork.errors import InputError
from hornwork.handlers.blockers import check_answers, format_blockers, format_list, read_refusal
from hornwork.handlers.candidates import (
    Candidate,
    RelationTarget,
    list_checked_relations,
    list_relation_targets,
    read_candidate,
)
from hornwork.handlers.contracts import check_contract, read_contracts
from hornwork.handlers.custom_checks import run_custom_checks
from hornwork.handlers.links import check_links
from hornwork.handlers.markdown import MarkdownLimitError
from hornwork.handlers.metadata import declare_handler
from hornwork.handlers.validation import validate_check_jobs
from hornwork.model.approval import NeedsApproval
from hornwork.model.enums import Outcome

if TYPE_CHECKING:
    from hornwork import CodeAttempt

_MAX_FINDINGS = 200


class CheckResult(NamedTuple):
    """The findings on one input, before they are recorded as a judgment."""

    # None if the input could not be parsed.
    candidate: Candidate | None
    targets: list[RelationTarget]
    findings: list[str]
    # Why the candidate needs the operator's approval, if a check function says that it does.
    approval_reason: str = ""


@declare_handler(safe_to_try=True, validate_jobs=validate_check_jobs)
def check(attempt: CodeAttempt) -> None:
    """Accept or refuse the input `candidate`."""
    record_judgment(attempt, "candidate", run_checks(attempt, "candidate"))


def run_checks(attempt: CodeAttempt, name: str) -> CheckResult:
    """Run every check on the input `name`."""
    role = attempt.role(attempt.inputs[name].role or "")
    data, targets = attempt.read(name) or b"", list_relation_targets(attempt, role)
    try:
        candidate = read_candidate(role, data)
    except InputError as error:
        return CheckResult(None, targets, str(error).splitlines())
    try:
        results = list(_iter_findings(attempt, candidate, targets))
    except MarkdownLimitError as error:
        return CheckResult(None, targets, [str(error)])
    if not results:
        return CheckResult(candidate, targets, [])
    findings = [result for result in results if isinstance(result, str)]
    requests = (result for result in results if isinstance(result, NeedsApproval))
    reasons = (str(request.reason).strip() or "no reason was given." for request in requests)
    return CheckResult(candidate, targets, findings, " ".join(dict.fromkeys(reasons)))


def record_judgment(attempt: CodeAttempt, name: str, result: CheckResult) -> bool:
    """Judge the input `name` on `result` and its writer's answers. Return True if accepted."""
    scope, carried_blockers = list_checked_relations(result.targets), ""
    refusal = read_refusal(attempt.read("answered")) if "answered" in attempt.inputs else None
    if refusal and refusal.blockers:
        has_answers = "answers" in attempt.inputs
        # Only the latest refusal reaches the writer, so a new one must repeat the blockers.
        carried_blockers = "\n" + format_blockers(refusal.blockers, has_answers=has_answers)
        if has_answers:
            answers, version = attempt.read("answers"), attempt.version(name) or ""
            result.findings.extend(check_answers(refusal.blockers, answers, version))
    findings = list(dict.fromkeys(result.findings))
    if not findings:
        attempt.judge(
            name, outcome=Outcome.ACCEPTED, scope=scope, needs_approval=result.approval_reason
        )
        return True
    if (attempt.read(name) or b"").lstrip().startswith(b"```"):
        findings.insert(0, "Remove the code fence that opens the text. Its content is not checked.")
    if (omitted_count := len(findings) - _MAX_FINDINGS) > 0:
        findings[_MAX_FINDINGS:] = [f"There are {omitted_count:,} more findings."]
    text = f"## Changes that the check needs\n\n{format_list(findings)}{carried_blockers}"
    attempt.judge(name, outcome=Outcome.REFUSED, scope=scope, findings=text)
    return False


def _iter_findings(
    attempt: CodeAttempt, candidate: Candidate, targets: list[RelationTarget]
) -> Iterator[str | NeedsApproval]:
    # JSON Lines has no other way to represent zero rows.
    if not candidate.data.strip() and not candidate.path.endswith(".jsonl"):
        yield f"{candidate.path} is empty. Write it."
    for error in attempt.installation_defects(candidate.role, candidate.data):
        yield f"In {candidate.path}, {error}"
    contracts = read_contracts(attempt)
    for contract in contracts:
        yield from check_contract(attempt, contract, candidate)
    yield from check_links(attempt, candidate, targets, contracts)
    yield from run_custom_checks(attempt, candidate)
