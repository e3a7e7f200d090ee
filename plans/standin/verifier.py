"""The stand-in as a verifier: checks each claim against the source or the reports."""

from collections.abc import Iterator

from .findings import CLAIM, Source, quote_line
from .handout import NOTICE, Handout


def write_verdict(handout: Handout) -> str:
    """Return a verdict with one blocker for each claim that does not match its source."""
    subjects = [
        name.removesuffix(".refusal") for name in handout.names if name.endswith(".refusal")
    ]
    blockers = []
    for subject in subjects:
        text = handout.read_text(subject)
        if "source" in handout.values:
            errors = _check_against_source(text, handout.source)
        else:
            reports = (name for name in ("architecture", "behaviour", "risks") if name != subject)
            errors = _check_against_reports(text, "".join(map(handout.read_text, reports)))
        blockers += [f"- {subject}: {error}" for error in errors]
    limit = "- Only quotations and counts were checked, not whether the findings matter."
    decision = f"decision: {'refuse' if blockers else 'accept'}"
    parts = ["# Verification", NOTICE, decision, "## Blockers", "\n".join(blockers) or "none"]
    return "\n\n".join([*parts, "## Limits", limit]) + "\n"


def _check_against_source(text: str, source: Source) -> Iterator[str]:
    for claim in CLAIM.finditer(text):
        path, first, last = claim["path"], int(claim["first"]), int(claim["last"])
        citation = f"`{path}:{first}-{last}`"
        if path not in source or not 1 <= first <= last <= len(source[path].splitlines()):
            yield f"There are no lines {citation}. Cite lines that exist."
        elif int(claim["length"]) != (length := last - first + 1):
            yield f"{citation} is {length} lines long, not {claim['length']}. Count again."
        elif claim["quote"] != quote_line(source[path], first):
            yield f"{citation} does not start with the words quoted. Quote it again."


def _check_against_reports(text: str, reports: str) -> Iterator[str]:
    for claim in CLAIM.finditer(text):
        if claim[0] not in reports:
            yield f"No report makes this claim about `{claim['path']}`. Remove it."
