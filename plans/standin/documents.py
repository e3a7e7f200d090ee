"""The stand-in as a writer: one function for each model job of the shipped plans."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from urllib.parse import quote as quote_url

from .findings import CLAIM, Finding, find_hazards, find_largest_files, find_longest, quote_line
from .handout import NOTICE, Handout, UnsupportedJobError

_REPORTS = ("architecture", "behaviour", "risks")
_RISKS = ("high", "medium", "low")
_DRAFT = "This draft has a planted miscount, to show a refusal by the verifier."
_PROSE = (".md", ".txt", ".rst", ".csv", ".json", ".yaml", ".yml")


def _render_document(title: str, **sections: str | Iterable[str]) -> str:
    parts = [f"# {title}", NOTICE]
    for name, content in sections.items():
        text = content if isinstance(content, str) else "\n".join(content)
        parts += [f"## {name.replace('_', ' ')}", text or "none"]
    return "\n\n".join(parts) + "\n"


def _describe_size(handout: Handout) -> str:
    lines = sum(len(data.splitlines()) for data in handout.source.values())
    return f"Files with text: {len(handout.source)}. Lines: {lines}."


def _format_items(handout: Handout, findings: list[Finding]) -> list[str]:
    return [
        finding.format_item(handout.source)
        for finding in findings or find_largest_files(handout.source, 1)
    ]


def write_report(handout: Handout) -> str:
    """Return a review. The first draft has two planted errors, each fixed when it is refused."""
    source = handout.source
    findings = find_longest(source, "function", 3) + find_hazards(source, 5) or find_largest_files(
        source, 1
    )
    if not findings:
        raise UnsupportedJobError("The source has no text to review.")
    is_first = "previous.report" not in handout.values
    is_draft = is_first or (_DRAFT in handout.read_text("previous.report") and not handout.blockers)
    extra_lines = len(source[findings[0].path].splitlines()) if is_first else 0
    items = _format_items(handout, findings)
    items[0] = findings[0].format_item(source, miscount=10 * is_draft, extra_lines=extra_lines)
    summary = (
        f"{_describe_size(handout)} The findings are the longest functions and some known hazards."
    )
    return _render_document(
        "Review", Summary=f"{summary} {_DRAFT}" if is_draft else summary, Findings=items
    )


def write_review(handout: Handout) -> str:
    """Return the review of one module, with its risk in the front matter."""
    findings = find_hazards(handout.source, 5)
    risk = "high" if len(findings) > 2 else "medium" if findings else "low"
    items = _format_items(handout, findings + find_longest(handout.source, "function", 1))
    document = _render_document(
        f"`{handout.values['key']}`", Summary=_describe_size(handout), Findings=items
    )
    return f"---\nrisk: {risk}\n---\n{document}"


def write_summary(handout: Handout) -> str:
    """Return the summary of the survey or of the starter: both have a job of this name."""
    return (
        _write_survey_summary(handout)
        if "review" in handout.values
        else _write_notes_summary(handout)
    )


def _write_survey_summary(handout: Handout) -> str:
    risks, lines = Counter[str](), []
    for entry in json.loads(handout.read_text("review"))["entries"]:
        key = entry["key"]
        if entry["status"] != "succeeded":
            lines.append((len(_RISKS), f"- `{key}`: {entry['status']}."))
            continue
        text = handout.read_text(f"review[{key}]")
        risk = next((level for level in _RISKS if f"risk: {level}" in text), "low")
        risks[risk] += 1
        link = f"[`{key}`]({quote_url(entry['path'])})"
        lines.append(
            (_RISKS.index(risk), f"- {link}: {risk}. Findings: {len(CLAIM.findall(text))}.")
        )
    counts = ", ".join(f"{risks[risk]} {risk}" for risk in _RISKS)
    modules = [line for _, line in sorted(lines)]
    return _render_document("Survey", Summary=f"Modules by risk: {counts}.", Modules=modules)


def _write_notes_summary(handout: Handout) -> str:
    points = [
        Finding("A point", path, number, number)
        for path, data in handout.source.items()
        for number, line in enumerate(data.splitlines()[:200], 1)
        if quote_line(line + b"\n", 1) and not line.startswith(b"#")
    ]
    return _render_document(
        "The notes", Summary=_describe_size(handout), Key_points=_format_items(handout, points[:8])
    )


def write_boundary(handout: Handout) -> str:
    """Return the scope of the analysis, and its disposition."""
    code = [path for path in handout.source if not path.lower().endswith(_PROSE)]
    reason = f"Files that look like code: {len(code)}. See the [inventory](inventory.md)."
    top_names = sorted({path.partition("/")[0] for path in code})
    scope = [f"- In: `{name}`" for name in top_names[:40]] or ["- Out: everything."]
    document = _render_document("Boundary", Summary=reason, Scope=scope)
    return f"---\ndisposition: {'complete' if code else 'out-of-scope'}\n---\n{document}"


def write_analyst_report(handout: Handout) -> str:
    """Return the architecture, behaviour or risks report."""
    source = handout.source
    if handout.job == "architecture":
        findings = find_largest_files(source, 3) + find_longest(source, "class", 3)
    else:
        findings = (
            find_hazards(source, 6)
            if handout.job == "risks"
            else find_longest(source, "function", 5)
        )
    opening = f"{_describe_size(handout)} Measured within the [boundary](../boundary.md)."
    return _render_document(
        handout.job.title(), Summary=opening, Findings=_format_items(handout, findings)
    )


def _format_report_link(name: str) -> str:
    return f"[{name}](reports/{name}.md)"


def write_reconciliation(handout: Handout) -> str:
    """Return the files that several reports cite, and the count that none does."""
    cited = {
        name: {c["path"] for c in CLAIM.finditer(handout.read_text(name))} for name in _REPORTS
    }
    counts = Counter(path for paths in cited.values() for path in paths)
    return _render_document(
        "Reconciliation",
        Reports=[
            f"- {_format_report_link(name)}: files cited, {len(cited[name])}." for name in _REPORTS
        ],
        Agreements=[f"- {n} reports cite `{path}`." for path, n in sorted(counts.items()) if n > 1],
        Conflicts="none",
        Gaps=f"- Files that no report cites: {len(set(handout.source) - set(counts))}.",
    )


def write_synthesis(handout: Handout) -> str:
    """Return the first finding of each report."""
    claims = {name: CLAIM.search(handout.read_text(name)) for name in _REPORTS}
    return _render_document(
        "Synthesis",
        Conclusions=[
            f"- The first finding of {_format_report_link(name)}: {claim[0] if claim else 'none.'}"
            for name, claim in claims.items()
        ],
        Recommendations="- Read the places above, then the gaps in [the reconciliation]"
        "(reconciliation.md).",
        Limits=re.split(r"#+ Limits", handout.read_text("verification"))[-1].strip(),
    )


def write_overview(handout: Handout) -> str:
    """Return the index of the analysis."""
    contents = ["- [Boundary](boundary.md)"]
    if "synthesis" in handout.values:
        contents.insert(0, "- [Synthesis](synthesis.md)")
        count = len(CLAIM.findall(handout.read_text("synthesis")))
        text = f"The analysis is complete. Verified conclusions: {count}."
    else:
        disposition = re.search(r"disposition: *([\w-]+)", handout.read_text("boundary"))
        text = f"The analysis ended early, as {disposition[1] if disposition else 'decided'}."
    return _render_document("Analysis", Summary=text, Contents=contents)


def write_record(handout: Handout) -> str:
    """Extract an invoice's fields by pattern, as the text in `extract` is written."""
    text = json.loads(handout.read_text("item")).get("text", "")
    vendor = re.search(r"from ((?:[A-Z&][\w&]* ?)+)", text)
    amount = re.search(r"(EUR|GBP|USD) ([\d,]+\.\d\d)", text)
    due = re.search(r"\d{4}-\d\d-\d\d", text)
    if not (vendor and amount):
        raise UnsupportedJobError("The item's text names no vendor, or no amount.")
    fields = {"vendor": vendor[1].strip(), "total": float(amount[2].replace(",", ""))}
    return json.dumps(fields | {"currency": amount[1], "due": due and due[0]}) + "\n"


def write_translation(handout: Handout) -> str:
    """Copy the document untranslated."""
    return f"{handout.read_text('file').rstrip()}\n\n{NOTICE}\n"


WRITERS: dict[str, Callable[[Handout], str]] = {
    "report": write_report,
    "review": write_review,
    "summary": write_summary,
    "boundary": write_boundary,
    "reconciliation": write_reconciliation,
    "synthesis": write_synthesis,
    "overview": write_overview,
    **dict.fromkeys(_REPORTS, write_analyst_report),
    "record": write_record,
    "translation": write_translation,
}
