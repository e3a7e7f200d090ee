"""The operator's calls: each takes the run's lock and appends a record."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from hornwork.api import DEFAULT_WAIT, StrPath
from hornwork.session import open_session

if TYPE_CHECKING:
    pass


def judge(
    run_dir: StrPath,
    role: str | Iterable[str],
    *,
    outcome: str,
    findings: str = "",
    scope: Iterable[str] = (),
    overrides: Iterable[str] = (),
    version: str | None = None,
    expected_version: str | None = None,
    by: str | None = None,
    file: StrPath | None = None,
    content: bytes | None = None,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> Any:
    """Record the operator's judgment, `accepted` or `refused`, of a role's latest output.

    Returns a `JudgmentReport`, or a list of them if `role` is several names or a template.
    `file` or `content` supplies the operator's own version. If the latest output's digest does
    not start with `expected_version`, this raises `InputError` and records nothing.
    """
    from hornwork.executor.judgments import stage_judgment
    from hornwork.executor.operator_judgments import OperatorDecision, judge_as_operator
    from hornwork.model.identifiers import get_key
    from hornwork.views.judgments import make_judgment_report

    pending = stage_judgment("", outcome, scope, findings, overrides)
    decision = OperatorDecision(pending, by, version, expected_version, file, content)
    with open_session(run_dir, library=library, wait=wait) as session:
        judgments = judge_as_operator(session, role, decision)
        reports = [make_judgment_report(session, judgment.id) for judgment in judgments]
    is_single = isinstance(role, str) and ("[" in role or get_key(reports[0].job) is None)
    return reports[0] if is_single else reports


def waive(
    run_dir: StrPath,
    job: str | Iterable[str],
    *,
    reason: str,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> list[str]:
    """Let each job's last completion, if any, stand for its current inputs. Returns the jobs."""
    from hornwork.executor.operator import waive_jobs

    with open_session(run_dir, library=library, wait=wait) as session:
        return waive_jobs(session, job, reason)


def cancel(
    run_dir: StrPath,
    job: str | Iterable[str],
    *,
    reason: str = "",
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> list[str]:
    """Cancel instances of templates, so that their keys count as failed. Returns the jobs."""
    from hornwork.executor.operator import cancel_jobs

    with open_session(run_dir, library=library, wait=wait) as session:
        return cancel_jobs(session, job, reason)


def rerun(
    run_dir: StrPath,
    job: str | Iterable[str] = (),
    *,
    failed: bool = False,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> list[str]:
    """Make jobs ready, with a new count of retries and no reuse. Returns the jobs.

    With `failed`, take only the jobs that made the named ones fail, or with no name, all such.
    """
    from hornwork.executor.operator import rerun_jobs

    with open_session(run_dir, library=library, wait=wait) as session:
        return rerun_jobs(session, job, failed=failed)
