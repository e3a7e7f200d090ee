"""The code jobs of generated plans. The engine and the model each call them on their own attempt.

Every document is JSON. A draft's `quality` decides its check, and a verdict's `refuses` its apply.
"""

import hashlib
import json
import re

# The jobs whose handler currently raises, to simulate a failure that no input reflects.
failing_jobs = set()


def check(attempt):
    _raise_if_injected(attempt)
    quality = json.loads(attempt.read("candidate"))["quality"]
    is_strict = "style" in attempt.inputs and attempt.read("style") == b"strict"
    if quality == "bad" or (quality == "weak" and is_strict):
        scope = _get_scope(attempt) if "scoped-refusals" in attempt.job_parameters else ()
        attempt.judge("candidate", outcome="refused", scope=scope, findings=f"Too {quality}.")
    elif quality == "weak" and "asks-approval" in attempt.job_parameters:
        attempt.judge(
            "candidate", outcome="accepted", scope=_get_scope(attempt), needs_approval="Weak."
        )
    else:
        attempt.judge("candidate", outcome="accepted", scope=_get_scope(attempt))


def apply(attempt):
    _raise_if_injected(attempt)
    verdict = json.loads(attempt.read("verdict"))
    for subject, relation in _parse_pairs(attempt, "subjects"):
        if attempt.read(subject) is not None:
            attempt.judge(
                subject,
                outcome="refused" if subject in verdict["refuses"] else "accepted",
                scope=[relation] if relation else [],
                findings=verdict["remark"],
            )
    if "accepts-verdict" in attempt.job_parameters:
        attempt.judge("verdict", outcome="accepted")


def override_refusal(attempt):
    """Overrides a refusal that the writer has argued against."""
    header = re.search(r"^refusal: ['\"]?([^'\"\n]+)", attempt.read("charge").decode(), re.M)
    attempt.judge("candidate", outcome="accepted", overrides=[header[1]])


def accept_folded_members(attempt):
    for entry in json.loads(attempt.read("folded"))["entries"]:
        if entry["status"] == "succeeded":
            attempt.judge(f"folded[{entry['key']}]", outcome="accepted", scope=_get_scope(attempt))


def derive_output(attempt):
    """Digests what it reads, coarsely, so that different inputs sometimes give the same output."""
    _raise_if_injected(attempt)
    read = []
    for name, source in sorted(attempt.inputs.items()):
        content = attempt.read(name)
        if source.kind in ("file", "role", "output") and name != "folded":
            read.append(content)
        elif content is not None and name in ("folded", "coverage"):
            read.append(sorted(attempt.read_members(name).items()))
    document = {
        "quality": "good",
        "digest": hashlib.sha256(repr(read).encode()).digest()[0] % 4,
        "amended": attempt.read("refusal") is not None,
    }
    if "accepts-itself" in attempt.job_parameters:
        attempt.judge("text", outcome="accepted", scope=_get_scope(attempt))
    return {"text": json.dumps(document).encode()}


def _get_scope(attempt):
    """Return the relations whose other end is present; with `unchecked-scope`, all of them."""
    return [
        relation
        for name, relation in _parse_pairs(attempt, "covers")
        if attempt.read(name) is not None or "unchecked-scope" in attempt.job_parameters
    ]


def _parse_pairs(attempt, parameter):
    return [pair.split("=") for pair in attempt.job_parameters.get(parameter, "").split()]


def _raise_if_injected(attempt):
    if attempt.job in failing_jobs:
        raise ConnectionError("the service is down")
