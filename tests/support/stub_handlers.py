"""Stub handlers for tests. Each library gets a copy of this file as `jobs.py`."""

import json
import re


def check(attempt):
    """Refuses a candidate that says `bad`, or whose first word another input bans: `ban A`.

    Parameters: `scope`, and `refusal-scope` where a refusal's differs.
    """
    _raise_if_injected(attempt)
    text, scope = _read_text(attempt, "candidate"), _split_parameter(attempt, "scope")
    others = " ".join(_read_text(attempt, name) for name in attempt.inputs if name != "candidate")
    if "bad" in text.split() or set(text.split()[:1]) & set(re.findall(r"ban (\w+)", others)):
        scope = _split_parameter(attempt, "refusal-scope", scope)
        attempt.judge("candidate", outcome="refused", scope=scope, findings=f"Not {text}.")
    else:
        attempt.judge("candidate", outcome="accepted", scope=scope)


def apply(attempt):
    """Judges each input named after a role: refused if the verdict says `refuse ROLE`."""
    _raise_if_injected(attempt)
    verdict, verifier = _read_text(attempt, "verdict"), attempt.inputs["verdict"].role
    for role in attempt.layout:
        if role in attempt.inputs and attempt.read(role) is not None:
            outcome = "refused" if f"refuse {role}" in verdict else "accepted"
            scope = [f"{verifier.partition('[')[0]}:verifies:{role}"]
            attempt.judge(role, outcome=outcome, scope=scope, findings=verdict)
    if "verdict-is-checked" not in attempt.job_parameters:
        attempt.judge("verdict", outcome="accepted")


def override_refusal(attempt):
    """Accepts the candidate, naming the refusal that the input `charge` holds as overridden."""
    charge = re.search(r"^refusal: ['\"]?([^'\"\n]+)", _read_text(attempt, "charge"), re.M)
    attempt.judge("candidate", outcome="accepted", overrides=[charge[1]])


def join(attempt):
    """Joins the files, members and outputs that it reads. Accepts the result if it fills a role."""
    _raise_if_injected(attempt)
    plain = [
        name for name, spec in attempt.inputs.items() if spec.kind in ("file", "role", "output")
    ]
    return _return_output(attempt, "+".join(_read_text(attempt, name) or "-" for name in plain))


def gather(attempt):
    """Returns, as JSON, the members that its input `members` pins, by path."""
    _raise_if_injected(attempt)
    members = attempt.read_members("members").items()
    return _return_output(
        attempt, json.dumps({path: data.decode() for path, data in sorted(members)})
    )


def echo(attempt):
    """Returns its input `it` as it is, or `-` if that is absent."""
    _raise_if_injected(attempt)
    return _return_output(attempt, _read_text(attempt, "it") or "-")


def _return_output(attempt, text):
    if "accepts-itself" in attempt.job_parameters:
        attempt.judge("text", outcome="accepted", scope=_split_parameter(attempt, "scope"))
    return {"text": text.encode()}


def _read_text(attempt, name):
    return (attempt.read(name) or b"").decode()


def _split_parameter(attempt, parameter, default=()):
    value = attempt.job_parameters.get(parameter)
    return default if value is None else value.split()


def _raise_if_injected(attempt):
    marker = attempt.library / "outage"
    if marker.exists() and attempt.job in marker.read_text().split("\n"):
        raise ConnectionError("the service is down")
