"""The dependency keys that a new record invalidates, and the options of the current call."""

from collections import Counter
from dataclasses import dataclass, field

from hornwork.datalog.goals import make_dependency_key
from hornwork.model.enums import Outcome, RecordKind
from hornwork.model.records import JOB_STATE_KINDS, Record
from hornwork.store.judgment_index import list_index_keys

_TOPIC_PREFIX, _OPEN_KEY = make_dependency_key("topic"), make_dependency_key("open")


@dataclass
class CallOptions:
    """The state of the current call that the rules read as facts."""

    hold: frozenset[str] = frozenset()
    max_open: int | None = None
    # The number of times that each code job has run in this call.
    run_counts: dict[str, int] = field(default_factory=dict)
    # By template, the calls that drive has in flight or has decided to make.
    pending_calls: Counter[str] = field(default_factory=Counter)


def list_invalidated_keys(record: Record) -> list[str]:
    """Return the dependency keys of the facts that appending `record` may change."""
    keys: list[str] = []
    for judgment in record.judgments:
        keys += map(_TOPIC_PREFIX.__add__, list_index_keys(judgment, record))
        if judgment.outcome == Outcome.REFUSED or judgment.approval_reason:
            keys.append(make_dependency_key("objection", judgment.role))
    if record.kind in JOB_STATE_KINDS:
        keys += [make_dependency_key("job", record.job), _OPEN_KEY]
    if record.kind == RecordKind.COMPLETED:
        keys.append(make_dependency_key("completed", record.job))
        if "problem" in record.notes:
            keys.append(make_dependency_key("problem", record.job))
    if record.call is not None:
        keys.append(make_dependency_key("usage"))
    if record.kind == RecordKind.CONFIGURED:
        keys.append(make_dependency_key("drive"))
    if record.kind == RecordKind.OBSERVED:
        for section, changes in record.settings.items():
            keys += [make_dependency_key(f"drive {section}", name) for name in ("", *changes)]
    return keys
