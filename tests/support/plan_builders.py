"""Builders for the full plan form, and the plans that many tests share.

Every job's primary output is called `text`.
"""

import json

VERIFIES = "verification:verifies:report"
COVERAGE = {"coverage": True}


def make_file_input(path):
    return {"file": path}


def make_role_input(role):
    return {"role": role}


def make_output_input(job, name="text"):
    return {"output": f"{job}:{name}"}


def make_attempt_input(job):
    return {"attempt": job}


def make_handed_input(name, through="record"):
    return {"handed": f"{through}:{name}"}


def make_judgment_input(role="report", relation=VERIFIES, outcome="accepted"):
    return {"judgment": role, "relation": relation, "outcome": outcome}


def make_refusal_input(job):
    return {"refusal": job}


def make_item_input(*fields):
    return {"item": "roster"} | ({"fields": fields} if fields else {})


def make_fold_input(role, kind="strict"):
    return {"role": role, "fold": kind}


def make_optional(address):
    return address | {"required": False}


def make_order_only(address):
    return address | {"order-only": True}


def make_model_job(
    role=None, /, *, attempts=None, outputs=("text",), each=None, parameters=None, **inputs
):
    return _drop_none_values(
        {"kind": "model", "role": role, "each": each, "instruction": "instruction"}
        | {"max-attempts": attempts, "outputs": outputs, "parameters": parameters}
        | {"inputs": {"instruction": make_file_input("instruction.md"), **inputs}}
    )


def make_code_job(
    handler, role=None, /, *, outputs=("text",), each=None, parameters=None, **inputs
):
    """`handler` names a stub handler, or is a function at the top level of a test module."""
    dotted = f"{handler.__module__}.{handler.__name__}" if callable(handler) else f"jobs.{handler}"
    return _drop_none_values(
        {"kind": "code", "handler": dotted, "role": role, "each": each}
        | {"outputs": outputs, "parameters": parameters, "inputs": inputs}
    )


def make_self_accepting_job(role, /, *, handler="join", scope="", **rest):
    """A code job that fills a role and accepts its own output."""
    return make_code_job(
        handler, role, parameters={"accepts-itself": "yes", "scope": scope}, **rest
    )


def make_check_job(writer, /, *, scope="", refusal_scope=None, **rest):
    parameters = _drop_none_values({"scope": scope, "refusal-scope": refusal_scope})
    return make_code_job(
        "check", outputs=None, parameters=parameters, candidate=make_output_input(writer), **rest
    )


def make_apply_job(verifier, /, *subjects, **rest):
    """The verifier must read each subject under the name of its role."""
    inputs = {"verdict": make_output_input(verifier), "record": make_attempt_input(verifier)}
    return make_code_job(
        "apply",
        outputs=None,
        **inputs | {role: make_handed_input(role) for role in subjects} | rest,
    )


def make_plan(roles=None, /, **jobs):
    return {"roles": roles or {}, "jobs": jobs}


def make_checked_plan(attempts=None, **jobs):
    """A writer and its check. More jobs follow these, or replace them."""
    return make_plan(
        **{"writer": make_model_job("report", attempts=attempts), "check": make_check_job("writer")}
        | jobs
    )


def make_verified_plan(attempts=None, **jobs):
    """As `make_checked_plan`, with a verifier and the job that applies its verdict."""
    verifying = {
        "verifier": make_model_job("verification", report=make_role_input("report")),
        "apply": make_apply_job("verifier", "report"),
    }
    roles = {"verification": {"relations": {"verifies": ["report"]}}}
    return make_plan(roles, **make_checked_plan(attempts, **verifying | jobs)["jobs"])


def add_disposition(base, *roles):
    """Puts a brief before a plan. The roles are permitted only while it says `complete`."""
    when = {"when": {"role": "brief", "field": "disposition", "in": ["complete"]}}
    declared = base["roles"] | {role: base["roles"].get(role, {}) | when for role in roles}
    declared["brief"] = declared.get("brief", {}) | {
        "choices": {"disposition": ["complete", "blocked"]}
    }
    jobs = {"brief": make_self_accepting_job("brief", source=make_file_input("brief.md"))} | base[
        "jobs"
    ]
    return make_plan(declared, **jobs) | {"files": base.get("files", {}) | {"brief.md": COMPLETE}}


COMPLETE, BLOCKED = (f"---\ndisposition: {word}\n---\n" for word in ("complete", "blocked"))


def format_roster(*items, **top):
    """A roster's text. An item is a key, or a whole record."""
    records = [{"key": item} if isinstance(item, str) else item for item in items]
    return json.dumps({"items": records, **top})


def make_roster_plan(*items, attempts=None, partial=False, roles=None, **jobs):
    """A roster copied from the library's `roster.yaml`, and a checked review for each item."""
    stock = {
        "list": make_self_accepting_job("roster", source=make_file_input("roster.yaml")),
        "review": make_model_job(
            "review", each="roster", attempts=attempts, item=make_item_input("title")
        ),
        "check": make_check_job("review", each="roster"),
    }
    declared = {"review": {"partial": True, "max-failed": "100%"} if partial else {}} | (
        roles or {}
    )
    return make_plan(declared, **stock | jobs) | {"files": {"roster.yaml": format_roster(*items)}}


def _drop_none_values(fields):
    return {name: value for name, value in fields.items() if value is not None}
