"""What the calls that look at a run give back."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from hornwork.model.drive_results import DriveActivity, RunUsage
from hornwork.model.records import UnfinishedAttempt
from hornwork.model.results import Handout
from hornwork.model.run_status import Stop


@dataclass(frozen=True)
class ReplacedMember:
    """A member that a judge was handed, and the version that has replaced it, if any."""

    role: str
    handed: str
    current: str | None


@dataclass(frozen=True)
class JudgmentReport:
    """One acceptance or refusal."""

    id: str
    # The job whose output was judged.
    job: str
    # For a job with no role, `job:output`.
    role: str
    version: str
    outcome: str
    scope: list[str]
    findings: str
    judge: str
    # For the operator's judgment: who made it, and whether the version is their own.
    by: str | None = None
    supplied: bool = False
    # Set in `Inspection.historical_bases`.
    replaced: list[ReplacedMember] = field(default_factory=list)


@dataclass(frozen=True)
class PendingApproval:
    """A version that has passed its checks and verifiers, and waits for the operator."""

    job: str
    role: str
    version: str
    reason: str


@dataclass(frozen=True)
class JobStatus:
    name: str
    kind: str
    state: str
    # Counted for model jobs only.
    attempts: int | None
    max_attempts: int | None


class PublicationState(StrEnum):
    """How a destination compares with what the run last published there."""

    INTACT = "intact"
    ALTERED = "altered"
    MISSING = "missing"
    # It holds a version that has since been refused.
    REFUSED = "refused"


@dataclass(frozen=True)
class Publication:
    """The last publication of one standard `publish` job."""

    job: str
    destination: str
    state: PublicationState
    # A sentence for the operator, which names the affected roles or paths.
    message: str


@dataclass(frozen=True)
class Inspection:
    run_id: str
    plan: str
    condition: str
    publishable: bool
    members: dict[str, str]
    open_attempts: list[Handout]
    failed_attempts: list[Stop]
    refusals: list[JudgmentReport]
    stale_acceptances: list[JudgmentReport]
    exhausted_jobs: list[str]
    historical_bases: list[JudgmentReport]
    approvals: list[PendingApproval]
    # The text of each problem file that withholds publication, by attempt.
    problems: dict[str, str]
    jobs: list[JobStatus]
    # The plan and type files that no longer match the run's fixed copies.
    edited: list[Path]
    publications: list[Publication]
    # The revision of the declaration, counted from 1.
    revision: int
    # The code attempt that is running now, or that was interrupted and has not run again.
    unfinished_attempt: UnfinishedAttempt | None
    # The stops of the run as a whole, such as its budget or an outage.
    stops: list[Stop]
    usage: RunUsage
    drive: DriveActivity


@dataclass(frozen=True)
class Trial:
    """What one check made of an open attempt's outputs. `outcome` may also be `failed`."""

    job: str
    outcome: str
    findings: str
