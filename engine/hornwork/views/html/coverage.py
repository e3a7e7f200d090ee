"""The status of each role and of each relation, as the rules conclude them."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from hornwork.scheduler import RUN_VIEWER, Scheduler
from hornwork.views.html.findings import EMPTY_FINDINGS
from hornwork.views.html.limits import PageLimits, Selection, TruncatedList
from hornwork.views.reader import RunReader


class _StatusTable(dict[str, tuple[str, str]]):
    """Shows a publication blocker that has no entry, such as one of a new rule, by its name."""

    def __missing__(self, status: str) -> tuple[str, str]:
        return status, "failed"


# The label and the tone of each status, in order of urgency.
COVERAGE_STATUSES = _StatusTable(
    vetoed=("vetoed", "failed"),
    failed=("failed", "failed"),
    uncovered=("not covered", "runnable"),
    unaccepted=("no acceptance holds", "runnable"),
    unapproved=("awaits approval", "runnable"),
    open=("roster still open", "runnable"),
    missing=("missing", "blocked"),
    incomplete=("without both ends", "blocked"),
    dropped=("failed, and left out", "skipped"),
    optional=("not required", "skipped"),
    covered=("covered", "current"),
    accepted=("accepted", "current"),
)
_URGENCY = {status: index for index, status in enumerate(COVERAGE_STATUSES)}


class CoverageRow(NamedTuple):
    """A role with its member, or a relation with the acceptance that covers it."""

    name: str
    status: str
    is_relation: bool
    path: str = ""
    version: str = ""
    judgment: str = ""
    has_findings: bool = False
    against: str = ""


@dataclass(frozen=True)
class CoverageSection:
    """The selected rows, most urgent first, and the number of all rows with each status."""

    rows: TruncatedList[CoverageRow]
    counts: dict[str, int]


def get_role_statuses(scheduler: Scheduler) -> dict[str, str]:
    """Return the most urgent status of each role."""
    members = scheduler.get_artifact_files()
    statuses = {r: "accepted" if r in members else "optional" for r in scheduler.list_roles()}
    statuses |= dict.fromkeys(scheduler.list_dropped_roles(), "dropped")
    for role, blocker, _ in scheduler.list_publication_blockers(RUN_VIEWER):
        if blocker != "uncovered":
            statuses[role] = min(blocker, statuses[role], key=_get_urgency)
    return statuses


def build_coverage(
    reader: RunReader, role_statuses: dict[str, str], selection: Selection, limits: PageLimits
) -> CoverageSection:
    """Return the rows of all roles and relations."""
    scheduler = reader.scheduler
    members = scheduler.get_artifact_files()
    claims = {row[1]: row[2:] for row in scheduler.list_claims(RUN_VIEWER)}
    statuses = {
        relation: "covered" if relation in claims else "incomplete"
        for role in role_statuses
        for relation in scheduler.list_relations(role)
    }
    blockers = scheduler.list_publication_blockers(RUN_VIEWER)
    statuses |= {relation: blocker for _, blocker, relation in blockers if blocker == "uncovered"}
    statuses |= role_statuses

    def make_row(name: str) -> CoverageRow:
        if name not in claims:
            version, path = members.get(name, ("", ""))
            return CoverageRow(name, statuses[name], name not in role_statuses, path, version)
        role, version, against = claims[name]
        judgment_id = scheduler.get_newest_acceptance(role, version, name, against)
        while judgment_id and not scheduler.is_valid_for(RUN_VIEWER, judgment_id):
            judgment_id = scheduler.get_earlier_claim(judgment_id, name)
        judgment = reader.records.find_judgment(judgment_id or "")
        has_findings = judgment is not None and judgment.findings != EMPTY_FINDINGS
        return CoverageRow(
            name, "covered", True, "", version, judgment_id or "", has_findings, against
        )

    names = sorted(statuses, key=lambda name: _get_urgency(statuses[name]))
    rows = selection.select_rows(names, str, make_row, limits.coverage_rows)
    return CoverageSection(rows, Counter(statuses[name] for name in names))


def _get_urgency(status: str) -> int:
    return _URGENCY.get(status, -1)
