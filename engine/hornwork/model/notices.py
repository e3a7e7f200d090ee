"""What `status` and the page tell the operator about a run, beyond the states of its jobs."""

import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from hornwork.model.formatting import format_duration
from hornwork.model.identifiers import get_attempt_job, get_key
from hornwork.model.inspection import Inspection, PublicationState
from hornwork.text import format_count, truncate_line

_MAX_QUOTED_TEXTS = 5


class Notice(NamedTuple):
    """One sentence. `detail` is quoted text from a worker or a handler."""

    text: str
    # A colour class of the page: current, open, waiting or failed.
    tone: str
    detail: str = ""
    # A few words for the page's headline, if the run's condition alone would mislead.
    alert: str = ""


def get_error_signature(text: str, job: str) -> str:
    """Return `text` without what differs between repetitions: the key, and long numbers or ids."""
    if key := get_key(job):
        text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "", text)
    return re.sub(r"(?m)^Logs: .*|@\d+|[\w.-]*\d[\w.-]{3,}", "", text)


def iter_notices(inspection: Inspection) -> Iterator[Notice]:
    """Yield the notices of `inspection`, in the order in which they are shown."""
    yield from _iter_drive_notices(inspection)
    unanswered_jobs = set(map(get_attempt_job, inspection.drive.attempt_errors))
    stops = [s for s in inspection.stops if s.kind != "outage" or s.job not in unanswered_jobs]
    for stop in stops[:_MAX_QUOTED_TEXTS]:
        yield Notice(f"Stop ({stop.kind}):", "failed", stop.reason)
    if (omitted_count := len(stops) - _MAX_QUOTED_TEXTS) > 0:
        yield Notice(f"And {format_count(omitted_count, 'more stop')}.", "failed")
    if attempt := inspection.unfinished_attempt:
        if attempt.is_running:
            elapsed = format_duration(max(0.0, time.time() - attempt.started_at))
            yield Notice(f"The code job {attempt.attempt} has been running for {elapsed}.", "open")
        else:
            text = f"The code job {attempt.attempt} was interrupted. The next call runs it again."
            yield Notice(text, "waiting")
    for name, problem in list(inspection.problems.items())[:_MAX_QUOTED_TEXTS]:
        text = f"The worker of {name} reported a problem, which withholds publication."
        yield Notice(text, "waiting", truncate_line(problem, 300))
    if (omitted_count := len(inspection.problems) - _MAX_QUOTED_TEXTS) > 0:
        yield Notice(f"And {format_count(omitted_count, 'more problem')}.", "waiting")
    for publication in inspection.publications:
        if publication.state == PublicationState.INTACT:
            yield Notice(f"{publication.message.rstrip('.')}.", "current")
        else:
            yield Notice(publication.message, "failed", alert=f"publication {publication.state}")
    for path in inspection.edited:
        text = f"{path} differs from the run's copy. `hornwork amend` applies the edit."
        yield Notice(text, "waiting")


def _iter_drive_notices(inspection: Inspection) -> Iterator[Notice]:
    drive = inspection.drive
    if drive.running:
        process = f" as process {drive.pid}" if drive.pid else ""
        open_count = format_count(len(inspection.open_attempts), "open attempt")
        yield Notice(f"A drive is running{process}, with {open_count}.", "open")
    attempts = [name for name in drive.abandoned_attempts if name not in drive.attempt_errors]
    if attempts and inspection.condition == "running":
        text = (
            f"No drive is running, and the last one left {format_count(len(attempts), 'attempt')} "
            "open. Run `hornwork drive` again to resume."
        )
        yield Notice(text, "waiting", alert="no drive is running")
    groups: dict[str, tuple[str, list[str]]] = {}
    for attempt, error in drive.attempt_errors.items():
        signature = get_error_signature(error, get_attempt_job(attempt))
        groups.setdefault(signature, (error, []))[1].append(attempt)
    for error in drive.worker_errors.values():
        if error not in drive.attempt_errors.values():
            groups.setdefault(error, (error, []))
    outlook = (
        "Drive is retrying." if drive.running else "No drive is running; the next one retries."
    )
    for error, attempts in list(groups.values())[:_MAX_QUOTED_TEXTS]:
        others = f" and {len(attempts) - 1:,} more" if len(attempts) > 1 else ""
        subject = f" for {attempts[0]}{others}" if attempts else ""
        text = f"The worker gave no answer{subject}. {outlook}"
        yield Notice(text, "failed", truncate_line(error, 600), alert="no answer from the worker")
