"""The survey's check function."""

import json
from collections.abc import Iterator

from hornwork import CodeAttempt
from hornwork.handlers import Candidate, citation_findings


def check_citations(candidate: Candidate, attempt: CodeAttempt) -> Iterator[str]:
    """Require each finding to cite lines of the reviewed module."""
    path = json.loads(attempt.read("item") or b"")["path"]
    return citation_findings(candidate, {path: attempt.read("file") or b""}, ["Findings"])
